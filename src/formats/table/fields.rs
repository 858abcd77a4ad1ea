//! Splits one row into fields, by RFC 4180. A test checks that the `csv` crate gives the same
//! fields. That crate is not used, since it stops at each comma inside quotes, which made it
//! several times slower on boards than all the other work.

#[derive(Default)]
pub(super) struct Fields {
    bytes: Vec<u8>,
    /// Where each field ends among those.
    ends: Vec<usize>,
}

impl Fields {
    /// Reads up to the first line end outside quotes. A quote that is never closed takes the rest of the
    /// text, and the line end after that.
    pub fn split(&mut self, mut text: &[u8], separator: u8) {
        self.bytes.clear();
        self.ends.clear();
        loop {
            let mut is_doubled = false;
            while let [b'"', quoted @ ..] = text {
                let length = memchr::memchr(b'"', quoted);
                self.bytes.extend_from_slice(
                    &text[usize::from(!is_doubled)..=length.unwrap_or(quoted.len())],
                );
                self.bytes.extend(length.is_none().then_some(b'\n'));
                (text, is_doubled) = (length.map_or(&[][..], |length| &quoted[length + 1..]), true);
            }
            let length = memchr::memchr2(separator, b'\n', text).unwrap_or(text.len());
            self.bytes.extend_from_slice(&text[..length]);
            self.ends.push(self.bytes.len());
            match text.get(length) {
                None | Some(b'\n') => return,
                Some(_) => text = &text[length + 1..],
            }
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, column: usize) -> Option<&[u8]> {
        let end = *self.ends.get(column)?;
        Some(&self.bytes[column.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).filter_map(|column| self.get(column))
    }

    /// All of them, run together.
    pub fn as_slice(&self) -> &[u8] {
        &self.bytes
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::seeded_cases(5000))]

    #[test]
    fn rows_are_split_as_the_csv_crate_splits_them(text in "[a\",][a \",;\n]{0,20}") {
        let (mut ours, mut theirs, line) = (Fields::default(), csv::ByteRecord::new(), format!("{text}\n"));
        ours.split(text.as_bytes(), b',');
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(line.as_bytes());
        reader.read_byte_record(&mut theirs).unwrap();
        proptest::prop_assert!(ours.iter().eq(&theirs));
    }
}
