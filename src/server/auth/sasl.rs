//! The server side of the SASL handshake.

use std::io;
use std::net::IpAddr;
use std::path::Path;

use bytes::BytesMut;
use tokio::task::block_in_place;

use super::{Auth, Identity};
use crate::catalog::Catalog;
use crate::security::sasl::digest::{self, Response, Side};
use crate::security::sasl::{
    AuthError, DIGEST_MD5, GSSAPI, Layer, PLAIN, PlainMessage, Protection, Status, Step, reject,
};
use crate::security::{generate_nonce, kerberos};
use crate::server::admission::{Admission, CallClass};
use crate::server::channel::Channel;

/// The maximum number of token exchanges. Kerberos needs one round trip, or two with SPNEGO.
const MAX_KERBEROS_ROUNDS: usize = 4;

/// A login that the server has accepted.
struct AcceptedLogin {
    identity: Identity,
    layer: Option<Box<dyn Layer>>,
    final_message: String,
}

struct Handshake<'a> {
    auth: &'a Auth,
    channel: &'a mut Channel,
    input_buffer: &'a mut BytesMut,
    min_protection: Protection,
}

impl Auth {
    /// Runs the handshake that starts in `input_buffer`, and installs the negotiated security layer on `channel`. On
    /// failure, sends the error to the client.
    pub(in crate::server) async fn authenticate_sasl(
        &self,
        channel: &mut Channel,
        input_buffer: &mut BytesMut,
        catalog: &Catalog,
        admission: &Admission,
        client: IpAddr,
    ) -> io::Result<Identity> {
        // Over TLS, Hive clients require that SASL adds no security layer.
        let min_protection =
            if self.tls.is_some() { Protection::Authentication } else { self.settings.sasl_protection };
        match (Handshake { auth: self, channel, input_buffer, min_protection }).run(catalog, admission, client).await {
            Ok(AcceptedLogin { identity, layer, final_message }) => {
                channel.write(&Step::encode(Status::Complete, final_message.as_bytes())).await?;
                if let Some(layer) = layer {
                    channel.set_security_layer(layer, input_buffer)?;
                }
                Ok(identity)
            }
            Err(error) => {
                let _ = channel.write(&Step::encode(Status::Bad, error.to_string().as_bytes())).await;
                Err(error)
            }
        }
    }
}

impl Handshake<'_> {
    async fn run(&mut self, catalog: &Catalog, admission: &Admission, client: IpAddr) -> io::Result<AcceptedLogin> {
        let (auth, mechanism, initial_response) =
            (self.auth, self.receive_payload().await?, self.receive_payload().await?);
        match (str::from_utf8(&mechanism), &auth.passwords, &auth.settings.keytab) {
            (Ok(PLAIN), Some(passwords), _) => {
                let PlainMessage { authorization_id, user, password } = PlainMessage::decode(&initial_response)?;
                if !authorization_id.is_empty() && authorization_id != user {
                    reject("a password login cannot impersonate another user")?
                }
                let identity =
                    auth.resolve_identity(user, Some(passwords.verify_password(user, password, client).await?))?;
                Ok(AcceptedLogin { identity, layer: None, final_message: String::new() })
            }
            (Ok(GSSAPI), _, Some(keytab)) => self.authenticate_kerberos(keytab, initial_response).await,
            (Ok(DIGEST_MD5), _, Some(_)) => self.authenticate_token(catalog, admission).await,
            _ => Err(auth.build_login_required_error().into()),
        }
    }

    async fn authenticate_kerberos(&mut self, keytab: &Path, mut token: BytesMut) -> io::Result<AcceptedLogin> {
        // GSSAPI calls block on file I/O: they read the keytab and write the replay cache.
        let mut context = block_in_place(|| kerberos::Context::new_acceptor(keytab))?;
        for _ in 0..MAX_KERBEROS_ROUNDS {
            let reply_token = block_in_place(|| context.process_token(&token))?;
            if !reply_token.is_empty() {
                token = self.send_challenge(&reply_token).await?;
            }
            if context.is_established() {
                break;
            }
        }
        let selection = self.send_challenge(&kerberos::build_offer(&mut context, self.min_protection)?).await?;
        let (level, authorization_id) = kerberos::parse_selection(&mut context, &selection, self.min_protection)?;
        let identity = self.auth.resolve_kerberos_identity(&mut context, &authorization_id)?;
        Ok(AcceptedLogin { identity, layer: kerberos::build_layer(context, level), final_message: String::new() })
    }

    async fn authenticate_token(&mut self, catalog: &Catalog, admission: &Admission) -> io::Result<AcceptedLogin> {
        let nonce = generate_nonce();
        let response = Response::parse(
            &self.send_challenge(digest::build_challenge(&nonce, self.min_protection).as_bytes()).await?,
        )?;
        let identifier = response.decode_identifier()?;
        let (token, users) = admission
            .admit_call(CallClass::Lookup, 0)
            .await
            .and_then(|_permit| block_in_place(|| catalog.get_token(identifier)))
            .map_err(|cause| AuthError(cause.to_string()))?;
        let (final_message, session) = response.verify_password(&token, &nonce, self.min_protection)?;
        // Authorize the token's users again, because the settings may have changed since the token was issued.
        let identity = self.auth.resolve_proxy_identity(&users.requester, &users.owner)?;
        Ok(AcceptedLogin { identity, layer: session.build_layer(Side::Server), final_message })
    }

    async fn send_challenge(&mut self, challenge: &[u8]) -> io::Result<BytesMut> {
        self.channel.write(&Step::encode(Status::Ok, challenge)).await?;
        self.receive_payload().await
    }

    async fn receive_payload(&mut self) -> io::Result<BytesMut> {
        loop {
            match Step::decode_next(self.input_buffer)? {
                Some(Step { status: Status::Bad | Status::Error, .. }) => {
                    reject("the client aborted the SASL handshake")?
                }
                Some(step) => return Ok(step.payload),
                None if self.channel.read(self.input_buffer).await? => {}
                None => reject("the client disconnected during the SASL handshake")?,
            }
        }
    }
}
