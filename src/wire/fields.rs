//! Walks the fields of a protobuf message without copying them.

/// The bytes are not a protobuf message of the expected type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Undecodable(pub &'static str);

const TRUNCATED: Undecodable = Undecodable("a field runs past the end of its message");
const WRONG_TYPE: Undecodable = Undecodable("a field has the wrong wire type");

#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// A fixed-width value or a group, which the contract never uses.
    Skipped,
}

impl<'a> Value<'a> {
    #[inline]
    pub fn number(self) -> Result<u64, Undecodable> {
        if let Self::Number(number) = self { Ok(number) } else { Err(WRONG_TYPE) }
    }

    #[inline]
    pub fn bytes(self) -> Result<&'a [u8], Undecodable> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(WRONG_TYPE) }
    }
}

/// The part of a message that is still to be read.
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// The next field's number and value.
    #[inline(always)]
    pub fn next(&mut self) -> Result<Option<(u64, Value<'a>)>, Undecodable> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let value = match key & 7 {
            _ if key < 8 => return Err(Undecodable("a field has the number 0")),
            0 => Value::Number(self.varint()?),
            2 => {
                let length = self.varint()?;
                Value::Bytes(self.take(length)?)
            }
            wire_type => {
                *self = Self(self.0).past(wire_type)?;
                Value::Skipped
            }
        };
        Ok(Some((key >> 3, value)))
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, Undecodable> {
        let mut number = 0;
        for shift in (0..10).map(|byte| 7 * byte) {
            let (&byte, rest) = self.0.split_first().ok_or(TRUNCATED)?;
            self.0 = rest;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(Undecodable("a number is longer than ten bytes"))
    }

    #[inline(always)]
    fn take(&mut self, length: u64) -> Result<&'a [u8], Undecodable> {
        let length = usize::try_from(length).map_err(|_| TRUNCATED)?;
        self.0.split_off(..length).ok_or(TRUNCATED)
    }

    /// Skips a value of any type. Groups are counted, not recursed into.
    #[cold]
    fn past(mut self, mut wire_type: u64) -> Result<Self, Undecodable> {
        let mut open_groups = 0u64;
        loop {
            let length = match wire_type {
                0 => self.varint().map(|_| 0)?,
                1 => 8,
                2 => self.varint()?,
                3 => {
                    open_groups += 1;
                    0
                }
                4 if open_groups > 0 => {
                    open_groups -= 1;
                    0
                }
                5 => 4,
                _ => return Err(Undecodable("a field has an unknown wire type")),
            };
            self.take(length)?;
            if open_groups == 0 {
                return Ok(self);
            }
            wire_type = self.varint()? & 7;
        }
    }
}
