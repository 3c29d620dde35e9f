module geometry
  integer, volatile :: sink
contains
  integer function volume(side)
    integer, intent(in) :: side
    volume = area(side) * sink
  contains
    integer function area(length)
      integer, intent(in) :: length
      sink = length
      area = length * sink
    end function
  end function
end module

program shapes
  use geometry
  print *, volume(command_argument_count())
end program
