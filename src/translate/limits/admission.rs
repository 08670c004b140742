//! Shares a tunnel's room out, so that no team can crowd out another.

use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub struct Applicant<'a> {
    pub namespace: &'a str,
    pub cost: usize,
}

/// Whether each of the routes, which come oldest first, gets in. A namespace's routes ask in that order, and
/// the next to ask is the one that leaves its namespace's total smallest.
pub fn admit(routes: &[Applicant<'_>], mut room: usize) -> Vec<bool> {
    let mut totals: BTreeMap<&str, usize> = BTreeMap::new();
    let mut queue = Vec::with_capacity(routes.len());
    // One that could never fit must not hold up the rest of its namespace.
    for (index, route) in routes.iter().enumerate().filter(|(_, it)| it.cost <= room) {
        let total = totals.entry(route.namespace).or_default();
        *total += route.cost;
        queue.push((*total, index));
    }
    queue.sort_unstable();
    let mut is_admitted = vec![false; routes.len()];
    for (_, index) in queue {
        if let Some(left) = room.checked_sub(routes[index].cost) {
            (room, is_admitted[index]) = (left, true);
        }
    }
    is_admitted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_namespace_gives_up_its_newest_routes() {
        for (routes, room, expected) in [
            ("a1 a1 b1", 3, "+++"),
            ("a1 a1 a1 b1", 3, "++-+"),
            ("a1 b1", 1, "+-"),
            ("a3 a1 b1 b1 b1", 5, "+-++-"),
            ("a9 a1 b1 b1", 2, "-++-"),
            ("a2 a2 a1", 3, "+-+"),
            ("a1", 0, "-"),
        ] {
            let parse = |word: &'static str| Applicant {
                namespace: &word[..1],
                cost: word[1..].parse().unwrap(),
            };
            let applicants: Vec<_> = routes.split(' ').map(parse).collect();
            let admitted = admit(&applicants, room).into_iter();
            let signs: String = admitted
                .map(|is_in| if is_in { '+' } else { '-' })
                .collect();
            assert_eq!(signs, expected, "{routes} in {room}");
        }
    }
}
