//! Protobuf's encoding: walks the fields of a message without copying them, and appends fields.

use super::Undecodable;

// The wire types, in the low three bits of a field's key.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const LENGTH_DELIMITED: u64 = 2;
const GROUP_START: u64 = 3;
const GROUP_END: u64 = 4;
const FIXED_32: u64 = 5;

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
            VARINT => Value::Number(self.varint()?),
            LENGTH_DELIMITED => {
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

    /// Takes the next field if it is number `field`, under 16, and holds a number under 128.
    #[inline(always)]
    pub fn short_number(&mut self, field: u64) -> Option<u8> {
        let (&[key, number], rest) = self.0.split_first_chunk()?;
        (u64::from(key) == field << 3 | VARINT && number < 0x80).then(|| {
            self.0 = rest;
            number
        })
    }

    /// Skips the following fields while they begin with `header`, which is a key and a length. Each
    /// such field has `bytes` in all. Returns how many it skipped.
    #[inline(always)]
    pub fn skip_repeats(&mut self, header: &[u8], bytes: usize) -> usize {
        let mut count = 0;
        // The usual header has two bytes, too few to be worth a call that compares slices.
        while let Some((field, rest)) = self.0.split_at_checked(bytes)
            && field.first_chunk::<2>() == header.first_chunk()
            && field.iter().zip(header).skip(2).all(|(one, other)| one == other)
        {
            (self.0, count) = (rest, count + 1);
        }
        count
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64, Undecodable> {
        if let [byte @ ..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok((*byte).into());
        }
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
                VARINT => self.varint().map(|_| 0)?,
                FIXED_64 => 8,
                LENGTH_DELIMITED => self.varint()?,
                GROUP_START => {
                    open_groups += 1;
                    0
                }
                GROUP_END if open_groups > 0 => {
                    open_groups -= 1;
                    0
                }
                FIXED_32 => 4,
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

/// Up to 16 bytes of short fields, gathered in a register: one write costs less than several.
#[derive(Clone, Copy, Default)]
pub(super) struct ShortFields {
    bytes: u128,
    pub length: usize,
}

impl ShortFields {
    /// The field's number must be under 16.
    #[inline(always)]
    pub fn number(field: u64, number: u32) -> Self {
        Self::new(field << 3 | VARINT, number)
    }

    /// Begins a field of `length` bytes.
    #[inline(always)]
    pub fn header(field: u64, length: u32) -> Self {
        Self::new(field << 3 | LENGTH_DELIMITED, length)
    }

    #[inline(always)]
    fn new(key: u64, mut number: u32) -> Self {
        let (mut bytes, mut length) = (key, 1);
        while number >= 0x80 {
            (bytes, length) = (bytes | u64::from(number & 0x7F | 0x80) << (8 * length), length + 1);
            number >>= 7;
        }
        Self { bytes: (bytes | u64::from(number) << (8 * length)).into(), length: length + 1 }
    }

    #[inline(always)]
    pub fn then(self, next: Self) -> Self {
        debug_assert!(self.length + next.length <= 16);
        Self {
            bytes: self.bytes | next.bytes << (8 * self.length),
            length: self.length + next.length,
        }
    }

    #[inline(always)]
    pub fn put(self, out: &mut Vec<u8>) {
        let end = out.len() + self.length;
        out.extend_from_slice(&self.bytes.to_le_bytes());
        out.truncate(end);
    }
}

pub(super) fn put_number(out: &mut Vec<u8>, field: u64, number: u64) {
    put_varint(out, field << 3 | VARINT);
    put_varint(out, number);
}

pub(super) fn put_bytes(out: &mut Vec<u8>, field: u64, bytes: &[u8]) {
    put_header(out, field, bytes.len());
    out.extend_from_slice(bytes);
}

/// Begins a field of `length` bytes.
pub(super) fn put_header(out: &mut Vec<u8>, field: u64, length: usize) {
    put_varint(out, field << 3 | LENGTH_DELIMITED);
    put_varint(out, length as u64);
}

#[inline]
pub(super) fn put_varint(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
