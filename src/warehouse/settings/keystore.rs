//! Reads the secret keys of a JCEKS keystore.
//!
//! Each key is a `SealedObject` in Java's serialization format. Its content, encrypted with PBEWithMD5AndTripleDES, is
//! a serialized `SecretKeySpec`. Both classes have only string and byte array fields, so no other type is parsed.

use std::io;

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeDecrypt, KeyIvInit};
use md5::{Digest, Md5};

const KEYSTORE_HEADER: [u8; 8] = [0xce, 0xce, 0xce, 0xce, 0, 0, 0, 2];
const SECRET_KEY_TAG: usize = 3;
/// The maximum PBE iteration count that Java accepts.
const MAX_ITERATION_COUNT: usize = 5_000_000;

const STREAM_HEADER: [u8; 4] = [0xac, 0xed, 0, 5];
const TC_NULL: usize = 0x70;
const TC_REFERENCE: usize = 0x71;
const TC_CLASSDESC: usize = 0x72;
const TC_OBJECT: usize = 0x73;
const TC_STRING: usize = 0x74;
const TC_ARRAY: usize = 0x75;
const TC_ENDBLOCKDATA: usize = 0x78;

pub(super) struct Entry<'a> {
    pub alias: String,
    /// The salt and the iteration count, in DER.
    parameters: &'a [u8],
    ciphertext: &'a [u8],
}

pub(super) fn parse_keystore(content: &[u8]) -> io::Result<Vec<Entry<'_>>> {
    let parse_entries = || {
        let mut reader = Reader(content.strip_prefix(&KEYSTORE_HEADER)?);
        (0..reader.read_number(4)?).map(|_| reader.read_entry()).collect::<Option<_>>()
    };
    parse_entries().ok_or_else(|| io::Error::other("the file is not a JCEKS keystore of secret keys"))
}

impl Entry<'_> {
    pub fn decrypt(&self, password: &str) -> io::Result<String> {
        let decrypt = || {
            let key_and_iv = self.derive_key_and_iv(password)?;
            let decryptor =
                cbc::Decryptor::<des::TdesEde3>::new_from_slices(&key_and_iv[..24], &key_and_iv[24..]).ok()?;
            let mut buffer = self.ciphertext.to_vec();
            let plaintext = decryptor.decrypt_padded::<Pkcs7>(&mut buffer).ok()?;
            String::from_utf8(Reader(plaintext).read_byte_array_fields()?.first()?.to_vec()).ok()
        };
        decrypt().ok_or_else(|| {
            io::Error::other("the keystore password is wrong (see HADOOP_CREDSTORE_PASSWORD), or the file is corrupt")
        })
    }

    fn derive_key_and_iv(&self, password: &str) -> Option<Vec<u8>> {
        let [0x30, _, 0x04, 8, rest @ ..] = self.parameters else { return None };
        let (salt, [0x02, length @ 1..=4, count_bytes @ ..]) = rest.split_at_checked(8)? else { return None };
        let iteration_count =
            Reader(count_bytes).read_number(usize::from(*length)).filter(|count| *count <= MAX_ITERATION_COUNT)?;
        let compute_hash = |input: &[u8]| Md5::new().chain_update(input).chain_update(password).finalize();
        let derive_half =
            |salt: &[u8]| (1..iteration_count).fold(compute_hash(salt), |digest, _| compute_hash(&digest));
        Some(salt.chunks(4).flat_map(derive_half).collect())
    }
}

/// Each method returns `None` for input that is truncated or has another structure.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn read_entry(&mut self) -> Option<Entry<'a>> {
        self.expect_number(4, SECRET_KEY_TAG)?;
        let alias = String::from_utf8_lossy(self.read_prefixed(2)?).into_owned();
        let _creation_time = self.read_bytes(8)?;
        let [parameters, ciphertext] = self.read_byte_array_fields()?.try_into().ok()?;
        Some(Entry { alias, parameters, ciphertext })
    }

    /// Reads a stream of one object, and returns those of its fields that are byte arrays.
    fn read_byte_array_fields(&mut self) -> Option<Vec<&'a [u8]>> {
        self.0 = self.0.strip_prefix(&STREAM_HEADER)?;
        self.expect_number(1, TC_OBJECT)?;
        let mut arrays = Vec::new();
        for _ in 0..self.read_class_field_count()? {
            if self.0.first().is_some_and(|tag| usize::from(*tag) == TC_ARRAY) {
                self.read_bytes(1)?;
                self.read_class_field_count()?;
                arrays.push(self.read_prefixed(4)?);
            } else {
                self.skip_string()?;
            }
        }
        Some(arrays)
    }

    /// Reads the descriptors of a class and its superclasses. Only an array's class, which has no fields, is a
    /// reference.
    fn read_class_field_count(&mut self) -> Option<usize> {
        let mut total_count = 0;
        loop {
            match self.read_number(1)? {
                TC_NULL => return Some(total_count),
                TC_REFERENCE => return self.read_bytes(4).map(|_| total_count),
                TC_CLASSDESC => {}
                _ => return None,
            }
            let (_name, _version_and_flags) = (self.read_prefixed(2)?, self.read_bytes(9)?);
            for _ in 0..self.read_number(2)? {
                let (_type_code, _name) = (self.read_bytes(1)?, self.read_prefixed(2)?);
                self.skip_string()?;
                total_count += 1;
            }
            self.expect_number(1, TC_ENDBLOCKDATA)?;
        }
    }

    fn skip_string(&mut self) -> Option<()> {
        match self.read_number(1)? {
            TC_STRING => self.read_prefixed(2).map(drop),
            TC_REFERENCE => self.read_bytes(4).map(drop),
            _ => None,
        }
    }

    fn expect_number(&mut self, width: usize, expected: usize) -> Option<()> {
        (self.read_number(width)? == expected).then_some(())
    }

    /// Reads a length of `width` bytes, and then that many bytes.
    fn read_prefixed(&mut self, width: usize) -> Option<&'a [u8]> {
        let length = self.read_number(width)?;
        self.read_bytes(length)
    }

    fn read_number(&mut self, width: usize) -> Option<usize> {
        Some(self.read_bytes(width)?.iter().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    }

    fn read_bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }
}
