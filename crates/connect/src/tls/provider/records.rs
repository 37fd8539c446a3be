//! Sealing and opening the records of TLS 1.3 (RFC 8446) and of TLS 1.2 (RFC 5288 and RFC 7905).

use ring::aead::{self, Aad, LessSafeKey, UnboundKey};
use rustls::crypto::cipher::{
    AeadKey, InboundOpaqueMessage, InboundPlainMessage, Iv, KeyBlockShape, MessageDecrypter, MessageEncrypter,
    NONCE_LEN, Nonce, OutboundOpaqueMessage, OutboundPlainMessage, PrefixedPayload, Tls12AeadAlgorithm,
    Tls13AeadAlgorithm, UnsupportedOperationError, make_tls12_aad, make_tls13_aad,
};
use rustls::{ConnectionTrafficSecrets, ContentType, Error, ProtocolVersion};

/// The same for every cipher.
const TAG_LEN: usize = 16;
const MAX_PLAINTEXT_LEN: usize = 1 << 14;

pub(super) struct Cipher {
    pub(super) algorithm: &'static aead::Algorithm,
    /// How many bytes, from the end of its nonce, a record of TLS 1.2 begins with.
    pub(super) sent_nonce_len: usize,
    pub(super) max_records: u64,
}

impl Cipher {
    fn keyed(&self, key: &AeadKey) -> Key {
        Key(UnboundKey::new(self.algorithm, key.as_ref()).ok().map(LessSafeKey::new))
    }

    fn tls12(&self, key: &AeadKey, fixed: &[u8], rest: &[u8]) -> Box<Tls12> {
        let mut iv = [0; NONCE_LEN];
        iv.iter_mut().zip(fixed.iter().chain(rest)).for_each(|(place, byte)| *place = *byte);
        Box::new(Tls12 { key: self.keyed(key), iv: iv.into(), sent_nonce_len: self.sent_nonce_len })
    }
}

impl Tls13AeadAlgorithm for Cipher {
    fn key_len(&self) -> usize {
        self.algorithm.key_len()
    }

    fn encrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageEncrypter> {
        Box::new(Tls13 { key: self.keyed(&key), iv })
    }

    fn decrypter(&self, key: AeadKey, iv: Iv) -> Box<dyn MessageDecrypter> {
        Box::new(Tls13 { key: self.keyed(&key), iv })
    }

    fn extract_keys(&self, _: AeadKey, _: Iv) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

impl Tls12AeadAlgorithm for Cipher {
    fn key_block_shape(&self) -> KeyBlockShape {
        KeyBlockShape {
            enc_key_len: self.algorithm.key_len(),
            fixed_iv_len: NONCE_LEN - self.sent_nonce_len,
            explicit_nonce_len: self.sent_nonce_len,
        }
    }

    fn encrypter(&self, key: AeadKey, fixed: &[u8], rest: &[u8]) -> Box<dyn MessageEncrypter> {
        self.tls12(&key, fixed, rest)
    }

    fn decrypter(&self, key: AeadKey, fixed: &[u8]) -> Box<dyn MessageDecrypter> {
        self.tls12(&key, fixed, &[])
    }

    fn extract_keys(
        &self,
        _: AeadKey,
        _: &[u8],
        _: &[u8],
    ) -> Result<ConnectionTrafficSecrets, UnsupportedOperationError> {
        Err(UnsupportedOperationError)
    }
}

/// Empty if rustls gave a key of the wrong length, which then fails the first record.
struct Key(Option<LessSafeKey>);

impl Key {
    /// Encrypts the record from `start` on, and appends the tag.
    fn seal(&self, nonce: Nonce, header: &[u8], record: &mut PrefixedPayload, start: usize) -> Result<(), Error> {
        let key = self.0.as_ref().ok_or(Error::EncryptError)?;
        let nonce = aead::Nonce::assume_unique_for_key(nonce.0);
        let tag = key.seal_in_place_separate_tag(nonce, Aad::from(header), &mut record.as_mut()[start..]);
        record.extend_from_slice(tag.map_err(|_| Error::EncryptError)?.as_ref());
        Ok(())
    }

    /// Decrypts the record from `start` on, and leaves only the plaintext in it.
    fn open(
        &self,
        nonce: Nonce,
        header: &[u8],
        record: &mut InboundOpaqueMessage<'_>,
        start: usize,
    ) -> Result<(), Error> {
        let key = self.0.as_ref().ok_or(Error::DecryptError)?;
        let nonce = aead::Nonce::assume_unique_for_key(nonce.0);
        let opened = key.open_within(nonce, Aad::from(header), &mut record.payload, start..);
        let len = opened.map_err(|_| Error::DecryptError)?.len();
        record.payload.truncate(len);
        Ok(())
    }
}

struct Tls13 {
    key: Key,
    iv: Iv,
}

impl MessageEncrypter for Tls13 {
    fn encrypted_payload_len(&self, plaintext_len: usize) -> usize {
        plaintext_len + 1 + TAG_LEN
    }

    /// The true type is encrypted after the plaintext. From outside, every record is application data of TLS 1.2.
    fn encrypt(&mut self, message: OutboundPlainMessage<'_>, number: u64) -> Result<OutboundOpaqueMessage, Error> {
        let len = self.encrypted_payload_len(message.payload.len());
        let mut record = PrefixedPayload::with_capacity(len);
        record.extend_from_chunks(&message.payload);
        record.extend_from_slice(&[u8::from(message.typ)]);
        self.key.seal(Nonce::new(&self.iv, number), &make_tls13_aad(len), &mut record, 0)?;
        Ok(OutboundOpaqueMessage::new(ContentType::ApplicationData, ProtocolVersion::TLSv1_2, record))
    }
}

impl MessageDecrypter for Tls13 {
    fn decrypt<'a>(
        &mut self,
        mut record: InboundOpaqueMessage<'a>,
        number: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let header = make_tls13_aad(record.payload.len());
        self.key.open(Nonce::new(&self.iv, number), &header, &mut record, 0)?;
        record.into_tls13_unpadded_message()
    }
}

struct Tls12 {
    key: Key,
    iv: Iv,
    sent_nonce_len: usize,
}

impl MessageEncrypter for Tls12 {
    fn encrypted_payload_len(&self, plaintext_len: usize) -> usize {
        self.sent_nonce_len + plaintext_len + TAG_LEN
    }

    fn encrypt(&mut self, message: OutboundPlainMessage<'_>, number: u64) -> Result<OutboundOpaqueMessage, Error> {
        let nonce = Nonce::new(&self.iv, number);
        let mut record = PrefixedPayload::with_capacity(self.encrypted_payload_len(message.payload.len()));
        record.extend_from_slice(&nonce.0[NONCE_LEN - self.sent_nonce_len..]);
        record.extend_from_chunks(&message.payload);
        let header = make_tls12_aad(number, message.typ, message.version, message.payload.len());
        self.key.seal(nonce, &header, &mut record, self.sent_nonce_len)?;
        Ok(OutboundOpaqueMessage::new(message.typ, message.version, record))
    }
}

impl MessageDecrypter for Tls12 {
    fn decrypt<'a>(
        &mut self,
        mut record: InboundOpaqueMessage<'a>,
        number: u64,
    ) -> Result<InboundPlainMessage<'a>, Error> {
        let len = record.payload.len().checked_sub(self.sent_nonce_len + TAG_LEN).ok_or(Error::DecryptError)?;
        if len > MAX_PLAINTEXT_LEN {
            return Err(Error::PeerSentOversizedRecord);
        }
        let mut nonce = Nonce::new(&self.iv, number);
        nonce.0[NONCE_LEN - self.sent_nonce_len..].copy_from_slice(&record.payload[..self.sent_nonce_len]);
        let header = make_tls12_aad(number, record.typ, record.version, len);
        self.key.open(nonce, &header, &mut record, self.sent_nonce_len)?;
        Ok(record.into_plain_message())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{AES_256, CHACHA20};
    use super::*;

    /// Real servers show that sound records open. None sends another kind.
    #[test]
    fn a_record_that_is_changed_cut_or_replayed_does_not_open() {
        let key = || AeadKey::from([7; 32]);
        for cipher in [&AES_256, &CHACHA20] {
            let (fixed, rest) = [9; NONCE_LEN].split_at(NONCE_LEN - cipher.sent_nonce_len);
            let tls13 = || Box::new(Tls13 { key: cipher.keyed(&key()), iv: [9; NONCE_LEN].into() });
            let pairs: [(Box<dyn MessageEncrypter>, Box<dyn MessageDecrypter>); 2] =
                [(tls13(), tls13()), (cipher.tls12(&key(), fixed, rest), cipher.tls12(&key(), fixed, &[]))];
            for (mut sender, mut receiver) in pairs {
                let (typ, version) = (ContentType::ApplicationData, ProtocolVersion::TLSv1_2);
                let mut seal = |number| {
                    let message = OutboundPlainMessage { typ, version, payload: b"select 1"[..].into() };
                    sender.encrypt(message, number).unwrap().payload.as_ref().to_vec()
                };
                let mut open = |mut record: Vec<u8>, number| {
                    let opened = receiver.decrypt(InboundOpaqueMessage::new(typ, version, &mut record), number);
                    opened.ok().map(|message| message.payload.to_vec())
                };
                let record = seal(5);
                assert_eq!(open(record.clone(), 5).unwrap(), b"select 1");
                assert_eq!(open(record.clone(), 6), None);
                let ciphertext = |record: &[u8]| record[cipher.sent_nonce_len..][..8].to_vec();
                assert_ne!(ciphertext(&seal(6)), ciphertext(&record), "each record has a nonce of its own");
                for place in 0..record.len() {
                    let mut changed = record.clone();
                    changed[place] ^= 1;
                    assert_eq!([open(changed, 5), open(record[..place].to_vec(), 5)], [None, None]);
                }
            }
        }
    }
}
