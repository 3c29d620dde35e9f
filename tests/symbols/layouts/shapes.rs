mod geometry {
    pub struct Square(pub u64);

    impl Square {
        #[inline(always)]
        fn area(&self) -> u64 {
            unsafe { std::ptr::read_volatile(&self.0) }.wrapping_mul(self.0)
        }

        #[inline(never)]
        pub fn volume(&self) -> u64 {
            self.area().wrapping_mul(self.area() + 1)
        }
    }
}

fn main() {
    let side = std::env::args().count() as u64;
    std::process::exit(geometry::Square(side).volume() as i32);
}
