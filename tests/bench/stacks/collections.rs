// Keeps a compiler busy for a few seconds.
use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hash::Hash;

fn tally<T: Clone + Debug + Hash + Ord>(make: impl Fn(usize) -> T) {
    let mut items: Vec<T> = (0..std::env::args().count()).map(make).collect();
    items.sort();
    let places: HashMap<T, usize> = items.into_iter().zip(0..).collect();
    let mut ordered: BTreeMap<T, usize> = places.into_iter().collect();
    ordered.retain(|_, place| *place % 2 == 0);
    println!("{:?}", ordered);
}

fn main() {
    tally(|n| n);
    tally(|n| n.to_string());
    tally(|n| (n as u8, vec![n]));
    tally(|n| Some([n as i16; 3]));
}
