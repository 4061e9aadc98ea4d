//! `kill -9` under concurrent changes. No acknowledged write is lost, no call is half applied, and every table's and
//! partition's files are at its recorded location.
//!
//! Each worker has a separate database and an in-memory model of that database. After a crash, the database must equal
//! the model, with or without the single unacknowledged call.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::thread::{scope, sleep};
use std::time::Duration;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use skep::wire::hive::{Partition, StorageDescriptor, Table};
use skep::wire::{Client, ClientError, calls};

use crate::support::*;

const WORKER_COUNT: u8 = 4;
/// The set of table names is small, so that names are reused often.
const TABLES: [&str; 3] = ["a", "b", "c"];
const DAYS: [&str; 5] = ["1", "2", "3", "4", "5"];
/// The name of the file that contains the token of the directory's table or partition.
const DATA_FILE: &str = "data";

/// Distinguishes a table or partition from earlier objects of the same name. Stored in its parameters and data file.
type Token = String;
type Model = BTreeMap<String, (Token, BTreeMap<String, Token>)>;

#[derive(Debug)]
enum Step {
    Create,
    Rename(&'static str),
    Drop,
    AddPartitions(Vec<&'static str>),
    RenamePartition(&'static str, &'static str),
    DropPartition(&'static str),
}

struct Worker {
    database: String,
    random: TestRng,
    model: Model,
    /// The expected model if the unacknowledged call was committed.
    in_doubt_model: Option<Model>,
    acknowledged_count: usize,
}

fn get_directory(descriptor: &Option<StorageDescriptor>) -> PathBuf {
    descriptor.as_ref().unwrap().location.as_ref().unwrap().strip_prefix("file:").unwrap().into()
}

fn list_subdirectories(parent: &Path) -> BTreeSet<PathBuf> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
}

impl Worker {
    fn new(client: &mut Client, number: u8) -> Self {
        let database = format!("worker{number}");
        create_database(client, &database);
        let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[number; 32]);
        Self { database, random, model: Model::new(), in_doubt_model: None, acknowledged_count: 0 }
    }

    fn pick_name(&mut self, candidates: &[&'static str]) -> &'static str {
        candidates[self.random.random_range(..candidates.len())]
    }

    /// Returns a random table name, and a step that is valid for that table.
    fn choose_step(&mut self) -> (&'static str, Step) {
        let name = self.pick_name(&TABLES);
        let Some((_, partitions)) = self.model.get(name) else { return (name, Step::Create) };
        let (used_days, free_days): (Vec<_>, Vec<_>) = DAYS.iter().partition(|day| partitions.contains_key(**day));
        let free_names: Vec<_> = TABLES.into_iter().filter(|name| !self.model.contains_key(*name)).collect();
        let step = match self.random.random_range(0..8) {
            0..3 if !free_names.is_empty() => Step::Rename(self.pick_name(&free_names)),
            0..4 if free_days.len() > 2 => Step::AddPartitions(free_days[..2].to_vec()),
            0..6 if !used_days.is_empty() && !free_days.is_empty() => {
                Step::RenamePartition(self.pick_name(&used_days), self.pick_name(&free_days))
            }
            0..7 if !used_days.is_empty() => Step::DropPartition(self.pick_name(&used_days)),
            _ => Step::Drop,
        };
        (name, step)
    }

    fn predict_model(&self, name: &str, step: &Step, token: &str) -> Model {
        let mut model = self.model.clone();
        let mut table = model.remove(name).unwrap_or((token.into(), BTreeMap::new()));
        match step {
            Step::Drop => return model,
            Step::Create | Step::Rename(_) => {}
            Step::AddPartitions(days) => table.1.extend(days.iter().map(|day| (day.to_string(), token.into()))),
            Step::DropPartition(day) => table.1.retain(|other, _| other != day),
            Step::RenamePartition(old_name, new_name) => {
                let token = table.1.remove(*old_name).unwrap();
                table.1.insert(new_name.to_string(), token);
            }
        }
        model.insert(if let Step::Rename(new_name) = step { new_name } else { name }.into(), table);
        model
    }

    fn send_step(&self, client: &mut Client, name: &str, step: &Step, token: &str) -> Result<(), ClientError> {
        let (db_name, table_name, full_name) = (self.database.clone(), name.into(), self.qualify_name(name));
        let parameters = BTreeMap::from([("token".into(), token.into())]);
        let new_table = Table { parameters: parameters.clone(), ..build_table(&full_name, "id int", "day string") };
        match step {
            Step::Create => client.call(&calls::CreateTable { table: new_table }),
            Step::Drop => client.call(&calls::DropTable { db_name, table_name, delete_data: true }),
            Step::Rename(new_name) => {
                let table = Table { table_name: new_name.to_string(), ..get_table(client, &full_name)? };
                client.call(&calls::AlterTable { db_name, table_name, table })
            }
            Step::AddPartitions(days) => {
                let build_day_partition =
                    |day: &&str| Partition { parameters: parameters.clone(), ..build_partition(&new_table, &[day]) };
                client
                    .call(&calls::AddPartitions { partitions: days.iter().map(build_day_partition).collect() })
                    .map(drop)
            }
            Step::RenamePartition(old_name, new_name) => {
                let old_partition = get_partitions(client, &full_name)?
                    .into_iter()
                    .find(|partition| partition.values == [*old_name])
                    .unwrap();
                let partition = Partition { values: to_strings(&[new_name]), ..old_partition };
                client.call(&calls::RenamePartition { db_name, table_name, values: to_strings(&[old_name]), partition })
            }
            Step::DropPartition(day) => {
                let values = to_strings(&[day]);
                client.call(&calls::DropPartition { db_name, table_name, values, delete_data: true }).map(drop)
            }
        }
    }

    fn qualify_name(&self, table: &str) -> String {
        format!("{}.{table}", self.database)
    }

    fn get_database_directory(&self, warehouse: &Path) -> PathBuf {
        warehouse.join(format!("{}.db", self.database))
    }

    /// Writes tokens into the directories that `next_model` adds, which must exist and be empty.
    fn write_data_files(&self, warehouse: &Path, next_model: &Model) {
        let known_tokens: BTreeSet<_> =
            self.model.values().flat_map(|(token, days)| days.values().chain([token])).collect();
        for (name, (token, days)) in next_model {
            let root = self.get_database_directory(warehouse).join(name);
            let days = days.iter().map(|(day, token)| (root.join(format!("day={day}")), token));
            for (directory, token) in
                days.chain([(root.clone(), token)]).filter(|(_, token)| !known_tokens.contains(token))
            {
                wait_until("a new directory is created", || directory.is_dir());
                assert_eq!(fs::read_dir(&directory).unwrap().count(), 0, "{directory:?} is new, but is not empty");
                fs::write(directory.join(DATA_FILE), token).unwrap();
            }
        }
    }

    /// Runs random steps until the connection is lost, and reports each acknowledged step to `progress`.
    fn run_steps(&mut self, mut client: Client, warehouse: &Path, progress: &Sender<()>) {
        for _ in 0..100_000 {
            let ((name, step), token) = (self.choose_step(), self.random.random::<u64>().to_string());
            let next_model = self.predict_model(name, &step, &token);
            match self.send_step(&mut client, name, &step, &token) {
                Ok(()) => {}
                Err(ClientError::ConnectionLost(_)) => return self.in_doubt_model = Some(next_model),
                Err(error) => panic!("{step:?} on {} failed: {error}", self.qualify_name(name)),
            }
            self.write_data_files(warehouse, &next_model);
            (self.model, self.acknowledged_count) = (next_model, self.acknowledged_count + 1);
            progress.send(()).unwrap();
        }
    }

    /// Compares the catalog and files with the model. Returns whether the unacknowledged call was applied.
    fn verify_catalog(&mut self, client: &mut Client, warehouse: &Path) -> bool {
        let (mut actual_model, mut directories) = (Model::new(), BTreeMap::new());
        for name in client.call(&calls::GetAllTables { db_name: self.database.clone() }).unwrap() {
            let (table, mut days) = (get_table(client, &self.qualify_name(&name)).unwrap(), BTreeMap::new());
            for partition in get_partitions(client, &self.qualify_name(&name)).unwrap() {
                days.insert(partition.values[0].clone(), partition.parameters["token"].clone());
                directories.insert(get_directory(&partition.sd), partition.parameters["token"].clone());
            }
            directories.insert(get_directory(&table.sd), table.parameters["token"].clone());
            actual_model.insert(name, (table.parameters["token"].clone(), days));
        }
        let was_committed = self.in_doubt_model.take().as_ref() == Some(&actual_model);
        assert!(
            was_committed || actual_model == self.model,
            "{} is {actual_model:?}, not {:?}",
            self.database,
            self.model
        );
        // PostgreSQL may not detect immediately that a server has disconnected.
        wait_until("the directories match the catalog's locations", || {
            let tables = list_subdirectories(&self.get_database_directory(warehouse));
            let partitions: Vec<_> = tables.iter().flat_map(|table| list_subdirectories(table)).collect();
            BTreeSet::from_iter(tables.iter().chain(&partitions)).into_iter().eq(directories.keys())
        });
        self.write_data_files(warehouse, &actual_model);
        for (directory, token) in directories {
            assert_eq!(fs::read_to_string(directory.join(DATA_FILE)).ok(), Some(token), "in {directory:?}");
        }
        self.model = actual_model;
        was_committed
    }
}

/// Kills the server shortly after some changes. The change count and the delay depend on `round`.
fn crash_server(server: &mut Server, workers: &mut [Worker], round: u32) {
    let (warehouse, (progress_sender, progress_receiver)) = (&server.warehouse(), channel());
    scope(|threads| {
        for worker in workers {
            let (client, progress_sender) = (server.connect_client(), progress_sender.clone());
            threads.spawn(move || worker.run_steps(client, warehouse, &progress_sender));
        }
        drop(progress_sender);
        progress_receiver.iter().take(2 + round as usize % 11).for_each(drop);
        sleep(Duration::from_micros(100) * (round % 37));
        server.kill();
    });
}

fn create_workers(server: &Server) -> Vec<Worker> {
    (0..WORKER_COUNT).map(|number| Worker::new(&mut server.connect_client(), number)).collect()
}

#[test]
fn two_hundred_crashes_lose_no_acknowledged_write() {
    let mut server = Server::start();
    let (mut workers, mut committed_count) = (create_workers(&server), 0);
    for round in 0..200 {
        crash_server(&mut server, &mut workers, round);
        server.restart();
        let mut client = server.connect_client();
        committed_count += workers
            .iter_mut()
            .map(|worker| worker.verify_catalog(&mut client, &server.warehouse()) as usize)
            .sum::<usize>();
    }
    let acknowledged_count: usize = workers.iter().map(|worker| worker.acknowledged_count).sum();
    let rollback_count = server.read_log().matches("roll back: ").count();
    println!(
        "{acknowledged_count} calls acknowledged, {committed_count} applied with no reply, {rollback_count} operations rolled back"
    );
    assert!(committed_count > 0 && rollback_count > 0, "the kills missed the commit and rollback windows");
    assert!(!server.read_log().contains("ERROR") && !server.read_log().contains("retains staged files"));
}

#[test]
#[ignore = "needs PostgreSQL: run by `make test-all`"]
fn on_postgres_a_running_server_recovers_the_intents_of_a_killed_one() {
    let surviving_server = Server::start();
    let mut workers = create_workers(&surviving_server);
    for round in 0..3 {
        crash_server(&mut surviving_server.start_peer(), &mut workers, round + 8);
        let active_sessions_query =
            "SELECT count(*) FROM pg_stat_activity WHERE state != 'idle' AND pid != pg_backend_pid()
            AND application_name = current_setting('application_name')";
        wait_until("the killed server's commits have finished", || {
            surviving_server.query_scalar(active_sessions_query) == 0
        });
        for worker in &mut workers {
            worker.verify_catalog(&mut surviving_server.connect_client(), &surviving_server.warehouse());
        }
    }
}
