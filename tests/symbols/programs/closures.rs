use std::hint::black_box;

#[inline(never)]
fn apply(f: &dyn Fn() -> u64) -> u64 {
    f()
}

fn main() {
    let first = || black_box(1u64) + 1;
    let second = || {
        let inner = || black_box(2u64) * 3;
        apply(black_box(&inner))
    };
    apply(black_box(&first));
    apply(black_box(&second));
}
