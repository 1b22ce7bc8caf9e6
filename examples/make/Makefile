# An ordinary Makefile. The one change is isacc in front of the compiler.
#
#   make && ./gray && ISAKIT_MAX_ISA=x86-64 ./gray
CC = isacc cc
CFLAGS = -O3 -Wall
CPPFLAGS = -MMD -MP
objects = main.o gray.o

gray: $(objects)

.PHONY: clean
clean:
	$(RM) gray $(objects) $(objects:.o=.d)

-include $(objects:.o=.d)
