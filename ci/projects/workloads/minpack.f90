! Solves Broyden's tridiagonal system by Powell's method and by least squares. Usage: workload SIZE
program workload
  implicit none
  integer :: n, info
  integer, allocatable :: pivots(:)
  double precision, allocatable :: x(:), f(:), scratch(:)
  character(16) :: word

  call get_command_argument(1, word)
  read (word, *) n
  allocate (x(n), f(n), pivots(n), scratch(2*n*(n + 7)))
  x = -1
  call hybrd1(equations, n, x, f, 1d-10, info, scratch, size(scratch))
  print '(i2, z17)', info, sum(x)
  x = -1
  call lmdif1(residuals, n, n, x, f, 1d-10, info, pivots, scratch, size(scratch))
  print '(i2, z17)', info, sum(x)

contains

  subroutine equations(n, x, f, flag)
    integer :: n, flag
    double precision :: x(n), f(n)
    f = (3 - 2*x)*x - eoshift(x, -1) - 2*eoshift(x, 1) + 1 + 1d-3*sum(x)/n
  end subroutine

  subroutine residuals(m, n, x, f, flag)
    integer :: m, n, flag
    double precision :: x(n), f(m)
    call equations(n, x, f, flag)
  end subroutine

end program
