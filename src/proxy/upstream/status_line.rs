//! Drops the extra spaces before a response's status code. Go takes them, and hyper has no switch.

/// Where in a response the next byte is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Version,
    /// With the digits so far.
    Code(u16),
    /// In the head of a 1xx response, which another status line follows.
    Interim {
        is_line_empty: bool,
    },
    Past,
}

impl Place {
    /// Takes a response in pieces of any size. Gives the length that is left of this one.
    pub fn tidy(&mut self, piece: &mut [u8]) -> usize {
        // The usual start: one space, and a final status.
        if let (Self::Version, Some([b'2'..=b'5', ..])) = (*self, piece.strip_prefix(b"HTTP/1.1 "))
        {
            *self = Self::Past;
        }
        let (mut read, mut kept) = (0, 0);
        while *self != Self::Past
            && let Some(&byte) = piece.get(read)
        {
            if (*self, byte) != (Self::Code(0), b' ') {
                *self = self.after(byte);
                piece[kept] = byte;
                kept += 1;
            }
            read += 1;
        }
        if kept < read {
            piece.copy_within(read.., kept);
        }
        piece.len() - (read - kept)
    }

    fn after(self, byte: u8) -> Self {
        match (self, byte) {
            (Self::Version, b' ') => Self::Code(0),
            (Self::Version, _) | (Self::Interim { .. }, b'\r') => self,
            (Self::Code(code @ ..100), b'0'..=b'9') => {
                Self::Code(code * 10 + u16::from(byte - b'0'))
            }
            (Self::Interim { is_line_empty }, b'\n') if is_line_empty => Self::Version,
            // What follows a 101 is no longer HTTP.
            (Self::Code(100 | 102..200) | Self::Interim { .. }, _) => Self::Interim {
                is_line_empty: byte == b'\n',
            },
            (Self::Code(_) | Self::Past, _) => Self::Past,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_spaces_before_a_code_go_wherever_the_response_is_cut() {
        // Each `_` is a space that must go.
        for response in [
            "HTTP/1.1 200 OK\r\n\r\nHTTP/1.1  200",
            "HTTP/1.1 __200  OK\r\nA:  b\r\n\r\n",
            "HTTP/1.1 _103 Hints\r\nA:  b\r\n\r\nHTTP/1.1 _100\n\nHTTP/1.1 _200 OK\r\n\r\na  b",
            "HTTP/1.1 _101 Go\r\n\r\na  b",
            "HTTP/1.1 9999999  9",
        ] {
            for size in 1..=response.len() {
                let (mut place, mut tidied) = (Place::Version, Vec::new());
                for piece in response.replace('_', " ").into_bytes().chunks_mut(size) {
                    let length = place.tidy(piece);
                    tidied.extend(&piece[..length]);
                }
                assert_eq!(
                    String::from_utf8(tidied).unwrap(),
                    response.replace('_', "")
                );
            }
        }
    }
}
