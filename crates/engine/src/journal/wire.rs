//! The primitives of the journal's format, and its tags. A tag's number is never changed or reused.

use wdl::Status;

use crate::record::ChangeKind;
use crate::{Error, Result};

pub mod value_tag {
    pub const NULL: u8 = 0;
    pub const FALSE: u8 = 1;
    pub const TRUE: u8 = 2;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const DECIMAL: u8 = 5;
    pub const STRING: u8 = 6;
    pub const ARRAY: u8 = 7;
    pub const OBJECT: u8 = 8;
    /// A value that was kept earlier in the journal, by how many were kept since.
    pub const EARLIER: u8 = 9;
    /// Only read: a large value of the first release, by its hash. Its bytes go on with the table of its journal.
    pub const BLOB: u8 = 10;
    /// A part of a large value: its index, then the large value's description, or how many were kept since that.
    pub const PART: u8 = 11;
    /// Comes before the tag of a value that has its original: whether that is a file, and its bytes.
    pub const ORIGINAL: u8 = 12;
    /// A number, as its digits.
    pub const NUMERAL: u8 = 13;
    /// Set on a value that later ones may refer to.
    pub const KEPT: u8 = 0x80;
}

/// The flags of a Started record.
pub const IS_TEST: u8 = 1;
pub const HAS_KEPT: u8 = 2;
pub const IS_MARKED: u8 = 4;
pub const HAS_SECRET_TRACKING_ID: u8 = 8;

pub mod secrecy_tag {
    pub const CLEAR: u8 = 0;
    /// 1 and 2 are only read, and mean the same.
    pub const HIDDEN: u8 = 3;
    /// Followed by which parts are secret.
    pub const MARKED: u8 = 4;
}

/// The flags of an Ended record. One with neither `IN_DOUBT` nor `CERTAIN` is in doubt if it failed with no outputs.
pub mod ended_flag {
    pub const REUSED: u8 = 1;
    pub const IN_DOUBT: u8 = 2;
    pub const CERTAIN: u8 = 4;
    /// The milliseconds that it took follow its changes.
    pub const TIMED: u8 = 8;
}

/// The flags of an Inherited record.
pub mod inherited_flag {
    pub const KEY: u8 = 1;
    pub const INPUTS: u8 = 2;
    pub const RESULT: u8 = 4;
}

pub mod record_tag {
    pub const STARTED: u8 = 0;
    pub const BEGAN: u8 = 1;
    pub const PROGRESSED: u8 = 2;
    pub const ITERATED: u8 = 3;
    pub const ENDED: u8 = 4;
    pub const FINISHED: u8 = 5;
    pub const INHERITED: u8 = 6;
    pub const TALLIED: u8 = 7;
    pub const VALUED: u8 = 8;
    pub const NOTED: u8 = 9;
    pub const KEPT: u8 = 10;
    pub const CANCELLED: u8 = 11;
    pub const FORKED: u8 = 12;
}

/// Small enumerations are stored as their position here.
pub const STATUSES: [Option<Status>; 8] = [
    None,
    Some(Status::Running),
    Some(Status::Waiting),
    Some(Status::Succeeded),
    Some(Status::Failed),
    Some(Status::Skipped),
    Some(Status::TimedOut),
    Some(Status::Cancelled),
];
pub const CHANGES: [ChangeKind; 4] =
    [ChangeKind::Set, ChangeKind::Add, ChangeKind::AppendText, ChangeKind::AppendElement];

pub trait Output {
    fn unsigned(&mut self, number: u64);
    fn signed(&mut self, number: i64);
    fn bytes(&mut self, bytes: &[u8]);
    fn choice<T: PartialEq>(&mut self, choices: &[T], chosen: T);
}

impl Output for Vec<u8> {
    fn unsigned(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    fn signed(&mut self, number: i64) {
        self.unsigned(((number << 1) ^ (number >> 63)).cast_unsigned());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.unsigned(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    fn choice<T: PartialEq>(&mut self, choices: &[T], chosen: T) {
        self.push(choices.iter().position(|choice| *choice == chosen).expect("every variant is listed") as u8);
    }
}

pub struct Input<'a>(pub &'a [u8]);

pub fn malformed() -> Error {
    Error::damaged("a journal entry is malformed")
}

impl<'a> Input<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(malformed)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| malformed())
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn flag(&mut self) -> Result<bool> {
        self.choice(&[false, true])
    }

    pub fn unsigned<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return number.try_into().map_err(|_| malformed());
            }
        }
        Err(malformed())
    }

    pub fn signed(&mut self) -> Result<i64> {
        let number: u64 = self.unsigned()?;
        Ok((number >> 1).cast_signed() ^ -(number & 1).cast_signed())
    }

    /// The length of a list, which can't be more than the bytes that are left.
    pub fn count(&mut self) -> Result<usize> {
        Some(self.unsigned()?).filter(|count| *count <= self.0.len()).ok_or_else(malformed)
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.count()?;
        self.take(length)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| malformed())
    }

    pub fn choice<T: Copy>(&mut self, choices: &[T]) -> Result<T> {
        choices.get(usize::from(self.byte()?)).copied().ok_or_else(malformed)
    }
}
