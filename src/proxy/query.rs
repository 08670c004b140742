//! Percent-encodes the bytes of a query that cloudflared passes on and hyper refuses: `"`, `<`, `>`,
//! and whatever is not UTF-8.

use percent_encoding::percent_encode_byte;

/// How much of a request's first line has been read. It can come in any number of pieces.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Line {
    #[default]
    BeforeQuery,
    InQuery,
    Ended,
}

impl Line {
    /// Takes the next bytes of the request, and returns others if they will not do. Nothing before
    /// the query changes, and nothing after the line.
    pub fn escape(&mut self, piece: &[u8]) -> Option<Vec<u8>> {
        let start = match self {
            Self::BeforeQuery => piece.iter().position(|byte| b"?\n".contains(byte))?,
            Self::InQuery => 0,
            Self::Ended => return None,
        };
        let (before, rest) = piece.split_at(start);
        let end = rest.iter().position(|byte| *byte == b'\n');
        *self = end.map_or(Self::InQuery, |_| Self::Ended);
        // The version comes along, and has nothing to escape.
        let (query, after) = rest.split_at(end.unwrap_or(rest.len()));
        let will_do = !query.iter().any(is_refused) && str::from_utf8(query).is_ok();
        (!will_do).then(|| [before, &escaped(query), after].concat())
    }
}

fn is_refused(byte: &u8) -> bool {
    matches!(byte, b'"' | b'<' | b'>')
}

fn escaped(query: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    for chunk in query.utf8_chunks() {
        for byte in chunk.valid().bytes() {
            if is_refused(&byte) {
                escaped.extend(percent_encode_byte(byte).bytes());
            } else {
                escaped.push(byte);
            }
        }
        for byte in chunk.invalid() {
            escaped.extend(percent_encode_byte(*byte).bytes());
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use http::Uri;

    use super::*;

    fn read<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
        let mut line = Line::default();
        let escape = |piece| line.escape(piece).unwrap_or_else(|| piece.to_vec());
        pieces.into_iter().flat_map(escape).collect()
    }

    #[test]
    fn only_the_query_changes_however_the_request_is_cut() {
        let rest = b" HTTP/1.1\r\nreferer: /?\"\r\n\r\nGET /?<\xe9> HTTP/1.1\r\n";
        for (sent, wanted) in [
            (&b"POST /\""[..], &b"POST /\""[..]),
            (b"POST /?a=%22&b={|}", b"POST /?a=%22&b={|}"),
            (b"POST /\"?a=\"<\xe9>?", b"POST /\"?a=%22%3C%E9%3E?"),
        ] {
            let (sent, wanted) = ([sent, rest].concat(), [wanted, rest].concat());
            for size in 1..=sent.len() {
                assert_eq!(read(sent.chunks(size)), wanted, "in pieces of {size}");
            }
        }
    }

    #[test]
    fn utf8_stays_as_it_was_sent() {
        assert_eq!(read(["GET /?é<".as_bytes()]), "GET /?é%3C".as_bytes());
    }

    #[test]
    fn hyper_takes_every_printable_byte_once_it_is_escaped() {
        for byte in (b'!'..=b'~').chain(0x80..=0xff) {
            let target = read([&[b'/', b'?', byte][..]]);
            assert!(Uri::try_from(target).is_ok(), "{byte:#x}");
        }
    }
}
