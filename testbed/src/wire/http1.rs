//! HTTP/1.1, read as leniently as Go reads it and written as it is given.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use super::{Call, Fields, Message, Piece, decode, encode};
use crate::patience;

/// How a body's end is known.
#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    /// The bytes that are left.
    Length(u64),
    Chunked,
    Unframed,
}

impl Framing {
    pub fn of(headers: &Fields) -> Self {
        let length = headers.get("content-length");
        match (headers.get("transfer-encoding"), length) {
            (Some(_), _) => Self::Chunked,
            (None, Some(length)) => Self::Length(length.parse().expect("not a length")),
            (None, None) => Self::Unframed,
        }
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn new(stream: TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(patience()))?;
        stream.set_write_timeout(Some(patience()))?;
        Ok(Self(BufReader::new(stream)))
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)
    }

    pub fn head(&mut self) -> io::Result<Message> {
        Ok(Message::new(self.line()?, self.fields()?))
    }

    pub fn piece(&mut self, framing: &mut Framing) -> io::Result<Piece> {
        Ok(match framing {
            Framing::Length(0) => Piece::End(Fields::default()),
            Framing::Length(left) => {
                let data = self.at_most(*left)?;
                if data.is_empty() {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                *left -= data.len() as u64;
                Piece::Data(data)
            }
            Framing::Chunked => self.chunk()?,
            Framing::Unframed => match self.at_most(u64::MAX)? {
                data if data.is_empty() => Piece::End(Fields::default()),
                data => Piece::Data(data),
            },
        })
    }

    fn at_most(&mut self, limit: u64) -> io::Result<Vec<u8>> {
        let data = self.0.by_ref().take(limit).fill_buf()?.to_vec();
        self.0.consume(data.len());
        Ok(data)
    }

    fn chunk(&mut self) -> io::Result<Piece> {
        let line = self.line()?;
        let (size, _extension) = line.split_once(';').unwrap_or((&line, ""));
        let size = usize::from_str_radix(size.trim_end(), 16).map_err(io::Error::other)?;
        if size == 0 {
            return self.fields().map(Piece::End);
        }
        let mut data = vec![0; size];
        self.0.read_exact(&mut data)?;
        self.line()?;
        Ok(Piece::Data(data))
    }

    fn fields(&mut self) -> io::Result<Fields> {
        let mut fields = Fields::default();
        loop {
            let line = self.line()?;
            if line.is_empty() {
                return Ok(fields);
            } else if line.starts_with([' ', '\t'])
                && let Some((_, folded)) = fields.0.last_mut()
            {
                *folded = format!("{folded} {}", line.trim_ascii());
            } else {
                let (name, value) = line.split_once(':').ok_or(io::ErrorKind::InvalidData)?;
                fields.add(name, value.trim_ascii());
            }
        }
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line)?;
        let line = line
            .strip_suffix(b"\n")
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(decode(line.strip_suffix(b"\r").unwrap_or(line)))
    }
}

/// One request, on a connection of its own.
pub(crate) struct Exchange {
    connection: Connection,
    is_head: bool,
    upload: Framing,
    download: Framing,
}

impl Exchange {
    pub fn open(
        stream: TcpStream,
        method: &str,
        target: &str,
        headers: &Fields,
    ) -> io::Result<Self> {
        let lines = headers.0.iter();
        let lines: String = lines
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut connection = Connection::new(stream)?;
        connection.write(&encode(&format!(
            "{method} {target} HTTP/1.1\r\n{lines}\r\n"
        )))?;
        Ok(Self {
            connection,
            is_head: method == "HEAD",
            upload: Framing::of(headers),
            download: Framing::Length(0),
        })
    }
}

impl Call for Exchange {
    fn send(&mut self, data: &[u8]) -> io::Result<()> {
        if self.upload != Framing::Chunked {
            return self.connection.write(data);
        }
        let size = format!("{:x}\r\n", data.len());
        let chunk = [size.as_bytes(), data, b"\r\n"].concat();
        self.connection.write(&chunk)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.send(b"")
    }

    fn head(&mut self) -> io::Result<Message> {
        loop {
            let Message { start, headers, .. } = self.connection.head()?;
            let status = start.split(' ').nth(1).and_then(|code| code.parse().ok());
            let status: u16 = status.ok_or(io::ErrorKind::InvalidData)?;
            if status < 200 && status != 101 {
                continue;
            }
            if !self.is_head && !matches!(status, 204 | 304) {
                self.download = Framing::of(&headers);
            }
            return Ok(Message::new(status, headers));
        }
    }

    fn piece(&mut self) -> io::Result<Piece> {
        self.connection.piece(&mut self.download)
    }
}
