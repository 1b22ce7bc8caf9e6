// Inline functions, templates and what the compiler generates stay with their own variant.
#include <stdexcept>
#include <typeinfo>
#include <vector>

#include "case.h"

OPAQUE inline const char* in_a_header() { return THIS_ISA; }
OPAQUE inline int next_ticket() {
  USE_THE_ISA();
  static int ticket = getenv("SELECTED") != nullptr ? 100 : 0;
  return ++ticket;
}
struct Member {
  OPAQUE Member() : isa(THIS_ISA) {}
  const char* isa;
};
struct Implicit {
  Member members[3];
};
inline int constructions = 0;
struct Counted {
  Counted() { ++constructions; }
};
inline Counted shared_object;

template <class T>
const char* instantiated(T value);

struct Shape {
  virtual ~Shape();
  virtual const char* drawn_by() const;
};
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

const char* inner_header();
const char* inner_implicit();
int inner_ticket();
Shape* make_shape();
const std::type_info& failure_type();
void fail_through(void (*callback)(), const char** cleaned_by);

#ifdef INSIDE
const char* inner_header() { return in_a_header(); }
const char* inner_implicit() { return std::vector<Implicit>(2).back().members[2].isa; }
int inner_ticket() { return next_ticket(); }

template <class T>
OPAQUE const char* instantiated(T /*value*/) {
  return THIS_ISA;
}
template const char* instantiated<int>(int);
// Once it is used here too, the object no longer shows why it was emitted.
const char* use_instantiation() { return instantiated(1); }

Shape::~Shape() = default;
const char* Shape::drawn_by() const { return THIS_ISA; }
Shape* make_shape() { return new Shape; }
const std::type_info& failure_type() { return typeid(Failure); }

void fail_through(void (*callback)(), const char** cleaned_by) {
  struct Cleaner {
    ~Cleaner() { *result = THIS_ISA; }
    const char** result;
  } const cleaner{cleaned_by};
  try {
    callback();
  } catch (int) {
    throw Failure("translated");
  }
}
#else
int main() {
  EXPECT(strcmp(in_a_header(), "ordinary") == 0);
  EXPECT(strcmp(std::vector<Implicit>(2).back().members[2].isa, "ordinary") == 0);
  EXPECT_SELECTED(inner_header());
  EXPECT_SELECTED(inner_implicit());
  EXPECT_SELECTED(instantiated(2));
  EXPECT(next_ticket() == 101 && inner_ticket() == 102 && next_ticket() == 103);
  EXPECT(constructions == 1);

  Shape* const shape = make_shape();
  EXPECT_SELECTED(shape->drawn_by());
  EXPECT(typeid(*shape) == typeid(Shape) && failure_type() == typeid(Failure));
  delete shape;

  const char* cleaned_by = "";
  try {
    fail_through([] { throw 1; }, &cleaned_by);
  } catch (const Failure&) {
    EXPECT_SELECTED(cleaned_by);
    return 0;
  }
  return 1;
}
#endif
