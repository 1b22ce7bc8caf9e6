add_library(isacheck_report STATIC
  accepted.cpp check.cpp json.cpp matrix.cpp terminal.cpp text.cpp wording.cpp)
target_link_libraries(isacheck_report PUBLIC isakit_analysis isacheck_cpu)
