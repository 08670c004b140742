//! Just enough Cap'n Proto RPC to tell cloudflared that its connection is registered.

use std::io;

use crate::wire::{Call, Piece};

const WORD: usize = 8;
/// Where a message of one segment has these, in bytes from its start.
const WORD_COUNT: usize = 4;
const KIND: usize = 16;
const QUESTION: usize = 32;
const KIND_CALL: u8 = 2;

/// Answers the first call on the control stream, which is the one that registers.
pub fn accept(control: &mut impl Call) -> io::Result<()> {
    control.head()?;
    let mut received = Vec::new();
    loop {
        match take_message(&mut received) {
            Some(message) if message[KIND] == KIND_CALL => {
                let question = number(&message, QUESTION).ok_or(io::ErrorKind::InvalidData)?;
                return control.send(&registered(question));
            }
            Some(_) => {}
            None => match control.piece()? {
                Piece::Data(data) => received.extend(data),
                Piece::End(_) => return Err(io::ErrorKind::UnexpectedEof.into()),
            },
        }
    }
}

fn take_message(received: &mut Vec<u8>) -> Option<Vec<u8>> {
    let length = WORD + WORD * number(received, WORD_COUNT)? as usize;
    (received.len() >= length).then(|| received.drain(..length).collect())
}

fn number(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn registered(question: u32) -> Vec<u8> {
    let words: [&[u64]; 7] = [
        // One segment of 16 words.
        &[0x0000_0010_0000_0000],
        // A message of the kind Return.
        &[0x0001_0001_0000_0000, 3],
        // It answers the question, with results.
        &[0x0001_0002_0000_0000, question.into(), 0],
        // Their payload has no capabilities.
        &[0x0002_0000_0000_0000, 0x0001_0000_0000_0004, 0],
        // It holds a connection's details, and no error.
        &[0x0001_0001_0000_0000, 1],
        // The tunnel's config comes from the edge.
        &[0x0002_0001_0000_0000, 1],
        // The connection has an id of 16 zeros, and no location.
        &[0x0000_0082_0000_0005, 0, 0, 0],
    ];
    let words = words.into_iter().flatten();
    words.flat_map(|word| word.to_le_bytes()).collect()
}
