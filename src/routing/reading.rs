//! The ways in which a backend could read a path. Every path here is still percent-encoded.

use percent_encoding::percent_decode_str;

/// The escapes of the characters that give a path its structure.
const SEPARATORS: [(&str, &str); 4] = [("%2f", "/"), ("%5c", "\\"), ("%3b", ";"), ("%2e", ".")];
/// No path of a real application comes near this.
const MOST_READINGS: usize = 64;

/// What servers do to a path before they route it. They differ in which steps they take, and in their order.
const STEPS: [fn(&str) -> String; 6] = [
    |path| unescape(path, &SEPARATORS[..1]),
    |path| unescape(path, &SEPARATORS[1..]),
    |path| path.replace('\\', "/"),
    drop_parameters,
    |path| drop_segments(path, ""),
    |path| drop_segments(path, "."),
];

/// Whether a backend could read a path otherwise than we do.
pub fn is_ambiguous(sent: &str) -> bool {
    let bytes = sent.as_bytes();
    bytes.iter().enumerate().any(|(at, byte)| match byte {
        b';' | b'\\' => true,
        b'%' => separator_at(&bytes[at..], &SEPARATORS).is_some(),
        b'/' => matches!(
            bytes[at + 1..],
            [b'/', ..] | [b'.'] | [b'.', b'.'] | [b'.', b'/', ..] | [b'.', b'.', b'/', ..]
        ),
        _ => false,
    })
}

/// Whether some backend would find a `..` segment in it.
pub fn climbs(sent: &str) -> bool {
    let path = unescape(sent, &SEPARATORS);
    let mut segments = path.split(['/', '\\']);
    segments.any(|segment| segment == ".." || segment.starts_with("..;"))
}

/// Each path that a backend could take one for, decoded. `None` if there are too many to try.
pub fn readings(sent: &str) -> Option<Vec<String>> {
    let mut found = vec![sent.to_owned()];
    let mut next = 0;
    while let Some(path) = found.get(next).cloned() {
        for reading in STEPS.map(|step| step(&path)) {
            if !found.contains(&reading) {
                found.push(reading);
            }
        }
        if found.len() > MOST_READINGS {
            return None;
        }
        next += 1;
    }
    Some(found.iter().map(|path| decode_names(path)).collect())
}

/// A separator that is still escaped stays so, as a part of its segment's name.
fn decode_names(path: &str) -> String {
    let kept = unescape(
        path,
        &[("%2f", "%252F"), ("%5c", "%255C"), ("%3b", "%253B")],
    );
    percent_decode_str(&kept).decode_utf8_lossy().into_owned()
}

fn separator_at<'a>(text: &[u8], escapes: &[(&str, &'a str)]) -> Option<&'a str> {
    let start = text.get(..3)?;
    let mut known = escapes.iter();
    let (_, plain) = known.find(|(escape, _)| escape.as_bytes().eq_ignore_ascii_case(start))?;
    Some(plain)
}

fn unescape(path: &str, escapes: &[(&str, &str)]) -> String {
    let (mut plain, mut copied) = (String::new(), 0);
    for (at, _) in path.match_indices('%') {
        if let Some(separator) = separator_at(&path.as_bytes()[at..], escapes) {
            plain.extend([&path[copied..at], separator]);
            copied = at + "%2f".len();
        }
    }
    plain + &path[copied..]
}

fn drop_parameters(path: &str) -> String {
    let segments = path.split('/');
    let names = segments.map(|segment| segment.split_once(';').map_or(segment, |(name, _)| name));
    names.collect::<Vec<_>>().join("/")
}

/// A path that names a folder keeps its last slash.
fn drop_segments(path: &str, unwanted: &str) -> String {
    let segments = || path.split('/').skip(1);
    let kept = segments().filter(|segment| *segment != unwanted);
    let last_slash = (segments().last() == Some(unwanted)).then_some("");
    kept.chain(last_slash)
        .flat_map(|name| ["/", name])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_ambiguous_where_servers_read_it_differently() {
        for path in
            r"/a/../b /./a /a/.. /a/. //a /a;b /a\b /a%2Fb /%2e%2E/a /a%5cb /a%3Bb".split(' ')
        {
            assert!(is_ambiguous(path), "{path}");
        }
        for path in "/ /a/ /v1.2/..x /.well-known/a /%61 /a%20b /a%2".split(' ') {
            assert!(!is_ambiguous(path), "{path}");
        }
    }

    #[test]
    fn two_dots_climb_in_every_spelling() {
        for path in r"/.. /a/../b /a/%2e%2E/b /a/.%2e /a/..;x/b /a/..%3Bx /a/..%2fb /a%2F../b /a\..\b /a/..%5Cb".split(' ') {
            assert!(is_ambiguous(path) && climbs(path), "{path}");
        }
        for path in "/a..b /..x /a../b /.../a /a/%252e%252e/b /a;../b /é%2".split(' ') {
            assert!(!climbs(path), "{path}");
        }
    }

    #[test]
    fn each_order_of_the_steps_is_a_reading() {
        for (sent, expected) in [
            ("/a%20b", &["/a b"][..]),
            ("//a/./", &["//a/", "//a/./", "/a/", "/a/./"]),
            ("/a%2fb", &["/a%2Fb", "/a/b"]),
            ("/a;x%2Fb", &["/a", "/a/b", "/a;x%2Fb", "/a;x/b"]),
            ("/%5Ca", &["/%5Ca", "//a", r"/\a", "/a"]),
        ] {
            let mut found = readings(sent).unwrap();
            found.sort();
            assert_eq!(found, expected, "{sent}");
        }
    }
}
