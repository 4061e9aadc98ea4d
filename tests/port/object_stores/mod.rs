//! Tests S3 and OSS against a mock store on loopback. Requests to `.test` hosts use the mock as their HTTP proxy.

mod copies;
mod endpoints;
mod failures;
mod mock;
mod settings;
mod signatures;

use skep::wire::hive::Database;
use skep::wire::{Client, ClientError, calls};

use self::mock::{MockStore, Request, Response};
use crate::support::{Server, build_table, create_table, get_table};

/// The data files of the table `shop.old`, relative to its directory.
const FILES: [&str; 2] = ["a", "dt=1%3A2/b c+é&"];

/// A server, and a mock store whose bucket `lake` contains the database `shop`.
struct Fixture {
    store: MockStore,
    server: Server,
}

impl Fixture {
    /// Starts a fixture with the mock's address as the S3 endpoint. `settings` is the value of `--storage`.
    fn start_on_s3(settings: &str) -> Self {
        let store = MockStore::start();
        let endpoint = format!("s3.endpoint=http://127.0.0.1:{}", store.port);
        Self::start(store, "s3a://lake", &[&endpoint, settings])
    }

    /// Starts a fixture with `store` as the HTTP proxy for the endpoint in `settings`.
    fn start_with_proxy(store: MockStore, root: &str, settings: &str) -> Self {
        let prefix = if root.starts_with("oss:") { "fs.oss" } else { "fs.s3a" };
        let proxy_settings = format!("{prefix}.proxy.host=127.0.0.1,{prefix}.proxy.port={}", store.port);
        Self::start(store, root, &[&proxy_settings, "fs.oss.accessKeyId=test,fs.oss.accessKeySecret=test", settings])
    }

    fn start(store: MockStore, root: &str, settings: &[&str]) -> Self {
        let mut flags = vec![format!("--managed-path={root}/w")];
        flags.extend(
            settings.iter().filter(|setting| !setting.is_empty()).map(|setting| format!("--storage={setting}")),
        );
        let server = Server::with_flags(&Vec::from_iter(flags.iter().map(String::as_str)));
        let database =
            Database { name: "shop".into(), location_uri: Some(format!("{root}/w/shop")), ..Default::default() };
        server.connect_client().call(&calls::CreateDatabase { database }).unwrap();
        create_table(&mut server.connect_client(), &build_table("shop.old", "item string", ""));
        FILES.iter().for_each(|file| store.put(&format!("w/shop/old/{file}"), file));
        Self { store, server }
    }

    fn rename_table(&self) -> Result<(), ClientError> {
        let client = &mut self.server.connect_client();
        let mut table = get_table(client, "shop.old").unwrap();
        table.table_name = "new".into();
        client.call(&calls::AlterTable { db_name: "shop".into(), table_name: "old".into(), table })
    }

    /// Renames `shop.old`, and checks that its files have moved.
    #[track_caller]
    fn assert_rename_succeeds(&self) {
        self.rename_table().unwrap();
        self.assert_has_files("new");
        assert_eq!(self.store.list_files("").len(), FILES.len());
    }

    #[track_caller]
    fn assert_has_files(&self, table_name: &str) {
        let expected = FILES.map(|file| (file.to_owned(), file.to_owned()));
        assert_eq!(self.store.list_files(&format!("w/shop/{table_name}/")), expected);
    }

    /// Runs `skep` with `arguments`, asserts success, and returns stdout.
    #[track_caller]
    fn run_command(&self, arguments: &[&str]) -> String {
        let output = self.server.build_command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

fn drop_table(client: &mut Client, table_name: &str) -> Result<(), ClientError> {
    client.call(&calls::DropTable { db_name: "shop".into(), table_name: table_name.into(), delete_data: true })
}

#[track_caller]
fn assert_contains(text: impl ToString, expected: &str) {
    let text = text.to_string();
    assert!(text.contains(expected), "no {expected:?} in: {text}");
}
