//! Which columns belong to the same joint, by their names.

/// A name as small words and numbers: `posMeas1` is `pos`, `meas` and `1`.
pub fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for c in name.chars() {
        let continues = last.is_alphanumeric()
            && c.is_numeric() == last.is_numeric()
            && !(c.is_uppercase() && last.is_lowercase());
        match words.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(word) if continues => word.extend(c.to_lowercase()),
            _ => words.push(c.to_lowercase().collect()),
        }
        last = c;
    }
    words
}

/// For each input, the position whose joint it names, as `tau_elbow` names that of `q_elbow`.
///
/// A position is told from the others by the words that they do not all share. Numbers alone count
/// only if the inputs have the very same ones, since one list may start at 0 and the other at 1.
pub fn pair_by_name(positions: &[String], inputs: &[String]) -> Vec<Option<usize>> {
    let split = |names: &[String]| names.iter().map(|name| words(name)).collect::<Vec<_>>();
    let own_words = |all: Vec<Vec<String>>| -> Vec<Vec<String>> {
        let is_own = |word: &&String| !all.iter().all(|name| name.contains(word));
        all.iter().map(|name| name.iter().filter(is_own).cloned().collect()).collect()
    };
    let (keys, theirs) = (own_words(split(positions)), own_words(split(inputs)));
    let alone = |found: Vec<Option<usize>>| -> Vec<Option<usize>> {
        let once = |at: &usize| found.iter().filter(|other| **other == Some(*at)).count() == 1;
        found.iter().map(|at| at.filter(once)).collect()
    };
    let same = alone(theirs.iter().map(|own| keys.iter().position(|key| key == own)).collect());
    if same.iter().all(Option::is_some) {
        return same;
    }
    let within = |input: &Vec<String>| {
        let is_held = |(_, key): &(usize, &Vec<String>)| {
            key.iter().any(|word| word.len() > 1 && word.contains(char::is_alphabetic))
                && key.iter().all(|word| input.contains(word))
        };
        keys.iter().enumerate().filter(is_held).max_by_key(|(_, key)| key.len()).map(|(at, _)| at)
    };
    alone(split(inputs).iter().map(within).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paired(positions: &str, inputs: &str) -> Vec<Option<usize>> {
        let list = |names: &str| names.split(' ').map(String::from).collect::<Vec<_>>();
        pair_by_name(&list(positions), &list(inputs))
    }

    #[test]
    fn inputs_find_their_joints_unless_only_shifted_numbers_link_them() {
        assert_eq!(paired("q_hip q_knee", "tauKnee tauHip"), [Some(1), Some(0)]);
        assert_eq!(paired("pos1 pos2", "tau2 tau1"), [Some(1), Some(0)]);
        assert_eq!(paired("q0 q1", "tau1 tau2"), [None, None]);
        assert_eq!(paired("q_hip q_knee", "tau_knee u"), [Some(1), None]);
        assert_eq!(paired("x theta", "force torque"), [None, None]);
    }
}
