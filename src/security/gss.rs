//! MIT Kerberos's GSSAPI library, loaded on first use, so that Skep builds and runs without it.
//!
//! The unsafe code in this module is sound because:
//! - each function has the signature declared in RFC 2744 or MIT's `gssapi_ext.h`, and the library is never unloaded;
//! - an [`InputBuffer`] borrows its bytes for the call, and the library does not write to inputs;
//! - each allocation of the library has one owner, which releases it once, on drop;
//! - a context may move between threads, and `&mut self` prevents concurrent access.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use libloading::Library;

use super::sasl::{AuthError, reject};

const LIBRARY: &str = if cfg!(target_os = "macos") { "libgssapi_krb5.dylib" } else { "libgssapi_krb5.so.2" };
const COMPLETE: u32 = 0;
const CONTINUE_NEEDED: u32 = 1;
const INDEFINITE_LIFETIME: u32 = u32::MAX;
const ACCEPT_USAGE: c_int = 2;
/// Mutual authentication, replay and sequence detection, confidentiality and integrity.
const REQUESTED_FLAGS: u32 = 2 | 4 | 8 | 16 | 32;
const ANONYMOUS_FLAG: u32 = 64;
/// The name types of `service@host` and of `name/host@REALM`.
const SERVICE_NAME_OID: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x01\x04";
const PRINCIPAL_NAME_OID: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";

type Handle = *mut c_void;
/// An omitted optional argument.
type Null = *const c_void;

#[repr(C)]
struct InputBuffer<'a>(usize, *const u8, PhantomData<&'a [u8]>);

#[repr(C)]
struct Oid(u32, *const u8);

#[repr(C)]
struct CredentialStoreEntry(*const c_char, *const c_char);

#[repr(C)]
struct CredentialStore(u32, *const CredentialStoreEntry);

/// Declares the library's functions. Each takes an out-parameter for its minor status, and returns its major status.
macro_rules! declare_functions {
    ($($name:ident($($argument:ty),*);)*) => {
        struct Gss {
            $($name: unsafe extern "C" fn(&mut u32, $($argument),*) -> u32,)*
            _library: Library,
        }

        fn load_gss() -> Result<Gss, libloading::Error> {
            unsafe {
                let library = Library::new(LIBRARY)?;
                Ok(Gss { $($name: *library.get(concat!("gss_", stringify!($name)))?,)* _library: library })
            }
        }
    };
}

declare_functions! {
    acquire_cred_from(Null, u32, Null, c_int, &CredentialStore, &mut Handle, Null, Null);
    accept_sec_context(
        &mut Handle, Handle, &InputBuffer, Null, Null, Null, &mut OutputBuffer, &mut u32, Null, Null
    );
    init_sec_context(
        Null, &mut Handle, Handle, Null, u32, u32, Null, &InputBuffer, Null, &mut OutputBuffer, Null, Null
    );
    inquire_context(Handle, &mut Handle, &mut Handle, Null, Null, Null, Null, Null);
    import_name(&InputBuffer, &Oid, &mut Handle);
    display_name(Handle, &mut OutputBuffer, Null);
    display_status(u32, c_int, Null, &mut u32, &mut OutputBuffer);
    wrap(Handle, c_int, u32, &InputBuffer, &mut c_int, &mut OutputBuffer);
    unwrap(Handle, &InputBuffer, &mut OutputBuffer, &mut c_int, Null);
    release_buffer(&mut OutputBuffer);
    release_name(&mut Handle);
    release_cred(&mut Handle);
    delete_sec_context(&mut Handle, Null);
}

fn get_gss() -> Result<&'static Gss, AuthError> {
    static GSS: LazyLock<Option<Gss>> = LazyLock::new(|| load_gss().ok());
    GSS.as_ref().ok_or_else(|| AuthError(format!("Kerberos requires {LIBRARY}: install libgssapi-krb5-2 or krb5-libs")))
}

/// Calls `function`, and returns whether its status is `COMPLETE`. Any status other than `COMPLETE` and
/// `CONTINUE_NEEDED` is an error, including the status of a replayed token.
fn call_gss(function: impl FnOnce(&Gss, &mut u32) -> u32) -> Result<bool, AuthError> {
    let (gss, mut minor_status) = (get_gss()?, 0);
    let major_status = function(gss, &mut minor_status);
    if major_status == COMPLETE || major_status == CONTINUE_NEEDED {
        return Ok(major_status == COMPLETE);
    }
    let describe_status = |status, status_type| {
        let mut text = OutputBuffer::new();
        unsafe { (gss.display_status)(&mut 0, status, status_type, null(), &mut 0, &mut text) };
        String::from_utf8_lossy(text.bytes()).escape_debug().to_string().replace("\\'", "'")
    };
    // Prefer the message of the mechanism's minor status, which is more specific than that of the major status.
    let cause = Some(describe_status(minor_status, 2)).filter(|message| minor_status != 0 && message != "Success");
    reject(format!("Kerberos: {}", cause.unwrap_or_else(|| describe_status(major_status, 1))))
}

fn to_input_buffer(bytes: &[u8]) -> InputBuffer<'_> {
    InputBuffer(bytes.len(), bytes.as_ptr(), PhantomData)
}

/// A buffer that the library fills.
#[repr(C)]
struct OutputBuffer(usize, *const u8);

impl OutputBuffer {
    fn new() -> Self {
        Self(0, null())
    }

    fn bytes(&self) -> &[u8] {
        if self.1.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.1, self.0) } }
    }
}

impl Drop for OutputBuffer {
    fn drop(&mut self) {
        let _ = call_gss(|gss, minor_status| unsafe { (gss.release_buffer)(minor_status, self) });
    }
}

/// A library handle, which may be null, and the function that releases it.
struct OwnedHandle(Handle, fn(&Gss, &mut Handle) -> u32);

unsafe impl Send for OwnedHandle {}

impl OwnedHandle {
    fn new_name() -> Self {
        Self(null_mut(), |gss, handle| unsafe { (gss.release_name)(&mut 0, handle) })
    }

    fn new_credential() -> Self {
        Self(null_mut(), |gss, handle| unsafe { (gss.release_cred)(&mut 0, handle) })
    }

    fn new_context() -> Self {
        Self(null_mut(), |gss, handle| unsafe { (gss.delete_sec_context)(&mut 0, handle, null()) })
    }
}

impl Drop for OwnedHandle {
    fn drop(&mut self) {
        if let (false, Ok(gss)) = (self.0.is_null(), get_gss()) {
            self.1(gss, &mut self.0);
        }
    }
}

enum Role {
    Acceptor { credential: OwnedHandle },
    Initiator { target: OwnedHandle },
}

/// One side of a security context.
pub struct Context {
    handle: OwnedHandle,
    role: Role,
    is_established: bool,
}

impl Context {
    /// Creates a server context for any principal whose key is in `keytab`.
    pub fn new_acceptor(keytab: &Path) -> Result<Self, AuthError> {
        let path = [b"FILE:", keytab.as_os_str().as_bytes()].concat();
        let path = CString::new(path).or_else(|_| reject("the keytab path contains a NUL byte"))?;
        let (entry, mut credential) =
            (CredentialStoreEntry(c"keytab".as_ptr(), path.as_ptr()), OwnedHandle::new_credential());
        call_gss(|gss, minor_status| unsafe {
            let store = &CredentialStore(1, &entry);
            (gss.acquire_cred_from)(
                minor_status,
                null(),
                INDEFINITE_LIFETIME,
                null(),
                ACCEPT_USAGE,
                store,
                &mut credential.0,
                null(),
                null(),
            )
        })?;
        Ok(Self { handle: OwnedHandle::new_context(), role: Role::Acceptor { credential }, is_established: false })
    }

    /// Creates a client context from the user's tickets. `server` is `service@host`, or a principal with a slash.
    pub fn new_initiator(server: &str) -> Result<Self, AuthError> {
        let (oid, mut target) =
            (if server.contains('/') { PRINCIPAL_NAME_OID } else { SERVICE_NAME_OID }, OwnedHandle::new_name());
        let name_type = Oid(oid.len() as u32, oid.as_ptr());
        call_gss(|gss, minor_status| unsafe {
            (gss.import_name)(minor_status, &to_input_buffer(server.as_bytes()), &name_type, &mut target.0)
        })?;
        Ok(Self { handle: OwnedHandle::new_context(), role: Role::Initiator { target }, is_established: false })
    }

    pub fn is_established(&self) -> bool {
        self.is_established
    }

    /// Processes the peer's `token`, and returns the reply token, which may be empty.
    pub fn process_token(&mut self, token: &[u8]) -> Result<Vec<u8>, AuthError> {
        let (handle, token, mut output, mut flags, null_pointer) =
            (&mut self.handle.0, &to_input_buffer(token), OutputBuffer::new(), 0, null());
        let is_complete = call_gss(|gss, minor_status| match &self.role {
            Role::Acceptor { credential } => unsafe {
                (gss.accept_sec_context)(
                    minor_status,
                    handle,
                    credential.0,
                    token,
                    null_pointer,
                    null_pointer,
                    null_pointer,
                    &mut output,
                    &mut flags,
                    null_pointer,
                    null_pointer,
                )
            },
            Role::Initiator { target } => unsafe {
                let output = &mut output;
                (gss.init_sec_context)(
                    minor_status,
                    null_pointer,
                    handle,
                    target.0,
                    null_pointer,
                    REQUESTED_FLAGS,
                    0,
                    null_pointer,
                    token,
                    null_pointer,
                    output,
                    null_pointer,
                    null_pointer,
                )
            },
        })?;
        if flags & ANONYMOUS_FLAG != 0 {
            return reject("Kerberos: anonymous tickets are not accepted");
        }
        self.is_established = is_complete;
        Ok(output.bytes().into())
    }

    /// Returns the client's and the server's principal.
    pub fn get_principals(&mut self) -> Result<(String, String), AuthError> {
        let (handle, mut client, mut server, null_pointer) =
            (self.get_established_handle()?, OwnedHandle::new_name(), OwnedHandle::new_name(), null());
        call_gss(|gss, minor_status| unsafe {
            (gss.inquire_context)(
                minor_status,
                handle,
                &mut client.0,
                &mut server.0,
                null_pointer,
                null_pointer,
                null_pointer,
                null_pointer,
                null_pointer,
            )
        })?;
        let format_name = |name: OwnedHandle| {
            let mut text = OutputBuffer::new();
            call_gss(|gss, minor_status| unsafe { (gss.display_name)(minor_status, name.0, &mut text, null_pointer) })?;
            String::from_utf8(text.bytes().into()).or_else(|_| reject("Kerberos: a principal's name is not UTF-8"))
        };
        Ok((format_name(client)?, format_name(server)?))
    }

    /// Signs `plaintext`, and also encrypts it if `encrypt` is true.
    pub fn wrap(&mut self, plaintext: &[u8], encrypt: bool) -> Result<Vec<u8>, AuthError> {
        let (handle, mut output, mut encryption_state) = (self.get_established_handle()?, OutputBuffer::new(), 0);
        call_gss(|gss, minor_status| unsafe {
            (gss.wrap)(
                minor_status,
                handle,
                encrypt.into(),
                0,
                &to_input_buffer(plaintext),
                &mut encryption_state,
                &mut output,
            )
        })?;
        check_encrypted(output, encrypt, encryption_state)
    }

    /// Verifies and unwraps `wrapped_frame`, which must be encrypted if `require_encryption` is true.
    pub fn unwrap(&mut self, wrapped_frame: &[u8], require_encryption: bool) -> Result<Vec<u8>, AuthError> {
        let (handle, mut output, mut encryption_state) = (self.get_established_handle()?, OutputBuffer::new(), 0);
        call_gss(|gss, minor_status| unsafe {
            (gss.unwrap)(
                minor_status,
                handle,
                &to_input_buffer(wrapped_frame),
                &mut output,
                &mut encryption_state,
                null(),
            )
        })?;
        check_encrypted(output, require_encryption, encryption_state)
    }

    fn get_established_handle(&self) -> Result<Handle, AuthError> {
        if self.is_established {
            Ok(self.handle.0)
        } else {
            reject("Kerberos: the security context is not established")
        }
    }
}

fn check_encrypted(output: OutputBuffer, is_required: bool, encryption_state: c_int) -> Result<Vec<u8>, AuthError> {
    if is_required && encryption_state == 0 {
        reject("Kerberos: a frame is not encrypted")
    } else {
        Ok(output.bytes().into())
    }
}
