//! Finds where one reply of the server ends and the next begins.

const HEADER_LENGTH: usize = 5;
const READY_FOR_QUERY: u8 = b'Z';
const NOTIFICATION: u8 = b'A';

#[derive(Default)]
pub(super) struct Replies {
    finished: u64,
    header: Vec<u8>,
    body_left: usize,
}

/// Bytes that belong to one reply, or to a notification.
pub(super) struct Piece<'a> {
    pub(super) bytes: &'a [u8],
    /// How many replies came before this one. `None` for a notification, which answers nothing.
    pub(super) earlier_replies: Option<u64>,
    pub(super) ends_reply: bool,
}

impl Replies {
    /// Takes the next piece off the front of `bytes`.
    pub(super) fn next_piece<'a>(&mut self, bytes: &mut &'a [u8]) -> Option<Piece<'a>> {
        let is_notification = self.tag(bytes)? == NOTIFICATION;
        let earlier_replies = (!is_notification).then_some(self.finished);
        let mut rest = *bytes;
        let mut ends_reply = false;
        while let Some(tag) = self.tag(rest)
            && (tag == NOTIFICATION) == is_notification
            && !ends_reply
        {
            ends_reply = self.skip_message(&mut rest) && tag == READY_FOR_QUERY;
        }
        self.finished += u64::from(ends_reply);
        let bytes = bytes.split_off(..bytes.len() - rest.len())?;
        Some(Piece { bytes, earlier_replies, ends_reply })
    }

    /// The tag of the message that `bytes` begin or continue.
    fn tag(&self, bytes: &[u8]) -> Option<u8> {
        bytes.first().map(|first| *self.header.first().unwrap_or(first))
    }

    /// Skips as much of one message as `bytes` hold, and says whether that was the last of it.
    fn skip_message(&mut self, bytes: &mut &[u8]) -> bool {
        if self.header.len() < HEADER_LENGTH {
            self.header.extend_from_slice(take(bytes, HEADER_LENGTH - self.header.len()));
            let [_tag, a, b, c, d] = self.header[..] else {
                return false;
            };
            self.body_left = (u32::from_be_bytes([a, b, c, d]) as usize).saturating_sub(4);
        }
        self.body_left -= take(bytes, self.body_left).len();
        if self.body_left == 0 {
            self.header.clear();
        }
        self.body_left == 0
    }
}

fn take<'a>(bytes: &mut &'a [u8], at_most: usize) -> &'a [u8] {
    bytes.split_off(..at_most.min(bytes.len())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replies_are_found_however_the_stream_is_cut() {
        let stream = b"D\0\0\0\x06ZZZ\0\0\0\x05IA\0\0\0\x05Z1\0\0\0\x04Z\0\0\0\x05I";
        for size in 1..=stream.len() {
            let mut replies = Replies::default();
            let mut lengths = [0; 2];
            for mut chunk in stream.chunks(size) {
                while let Some(piece) = replies.next_piece(&mut chunk) {
                    if let Some(reply) = piece.earlier_replies {
                        lengths[reply as usize] += piece.bytes.len();
                    }
                }
            }
            assert_eq!((lengths, replies.finished), ([13, 11], 2), "in chunks of {size}");
        }
    }
}
