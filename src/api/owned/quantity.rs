//! Kubernetes quantities, which the API server respells: `0.5` comes back as `500m`.

/// Whether the API server stores the same amount of a resource for both.
pub fn is_same(left: &str, right: &str) -> bool {
    left == right || thousandths(left).is_some_and(|amount| thousandths(right) == Some(amount))
}

/// Rounded up.
pub fn units(text: &str) -> Option<u64> {
    thousandths(text)?.div_ceil(1000).try_into().ok()
}

/// Rounded up, as the API server rounds a container's resources.
fn thousandths(text: &str) -> Option<u128> {
    let text = text.trim().trim_start_matches('+');
    let suffix = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text.strip_suffix(suffix)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let (twos, tens) = powers(suffix)?;

    let amount = digits.checked_mul(1 << twos)?;
    let tens = tens.checked_add(3 - i32::try_from(fraction.len()).ok()?)?;
    let scale = 10_u128.checked_pow(tens.unsigned_abs())?;
    if tens < 0 {
        Some(amount.div_ceil(scale))
    } else {
        amount.checked_mul(scale)
    }
}

/// The powers of two and of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(u32, i32)> {
    Some(match suffix {
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "" => (0, 0),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_count_and_spellings_do_not() {
        for (left, right, expected) in [
            ("0.5", "500m", true),
            ("+.5", "500m", true),
            ("1024Mi", "1Gi", true),
            ("0.1Gi", "107374182400m", true),
            ("12e6", "12M", true),
            ("1E", "1E18", true),
            ("100u", "1m", true),
            ("1G", "1Gi", false),
            ("10m", "11m", false),
            ("1e99", "2e99", false),
            ("much", "more", false),
        ] {
            assert_eq!(is_same(left, right), expected, "{left} and {right}");
        }
    }
}
