# The analysis and the rules, which read no files.
add_library(isacheck_analysis STATIC
  cpu_tests.cpp
  draft.cpp
  flow_graph.cpp
  hits.cpp
  isa_names.cpp
  judge.cpp
  module.cpp
  reach.cpp
  spread.cpp
  verdict.cpp
)
target_link_libraries(isacheck_analysis PUBLIC isacheck_code)

add_library(isacheck_audit STATIC audit.cpp neighbours.cpp packed.cpp)
target_link_libraries(isacheck_audit PUBLIC isacheck_input)
