//! Measures throughput with concurrent clients, each of which uses a separate table.

use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use skep::wire::calls::{AddPartition, DropPartition};
use skep::wire::hive::{Partition, Table};

use crate::cases::{build_alter_table, build_get_table, build_lock, build_unlock, create_scratch_table};
use crate::comparison::Comparison;
use crate::data::{self, DATABASE, Dataset};
use crate::probe::Probe;
use crate::relay::RelayControl;
use crate::{Arguments, Kind, Target};

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    GetTable,
    AlterTable,
    AddAndDropPartition,
    LockAndUnlock,
}

struct Workload {
    client_count: usize,
    operation: Operation,
    /// Whether Skep on PostgreSQL is measured again with the clients split over two servers.
    has_two_server_row: bool,
}

const WORKLOADS: [Workload; 6] = [
    Workload { client_count: 16, operation: Operation::GetTable, has_two_server_row: false },
    Workload { client_count: 256, operation: Operation::GetTable, has_two_server_row: false },
    Workload { client_count: 16, operation: Operation::AlterTable, has_two_server_row: true },
    Workload { client_count: 256, operation: Operation::AlterTable, has_two_server_row: false },
    Workload { client_count: 16, operation: Operation::AddAndDropPartition, has_two_server_row: true },
    Workload { client_count: 16, operation: Operation::LockAndUnlock, has_two_server_row: true },
];

impl Operation {
    fn get_name(self) -> &'static str {
        match self {
            Self::GetTable => "get_table",
            Self::AlterTable => "alter_table",
            Self::AddAndDropPartition => "add and drop partitions",
            Self::LockAndUnlock => "lock and unlock",
        }
    }
}

struct Client<'t> {
    probe: Probe<'t>,
    operation: Operation,
    table: Table,
    round: usize,
}

impl Client<'_> {
    /// Runs the operation once, and returns its call count.
    fn run_round(&mut self) -> u32 {
        self.round += 1;
        let Self { probe, operation, table, round } = self;
        match operation {
            Operation::GetTable => {
                let reply = probe.call(build_get_table(DATABASE, table.table_name.clone()));
                assert_eq!(reply.table.table_name, table.table_name);
                1
            }
            Operation::AlterTable => {
                probe.call(build_alter_table(table.clone(), *round));
                1
            }
            Operation::AddAndDropPartition => {
                let partition = data::build_partitions(table, *round..*round + 1).remove(0);
                let Partition { db_name, table_name, values, .. } = probe.call(AddPartition { partition });
                assert!(probe.call(DropPartition { db_name, table_name, values, delete_data: true }));
                2
            }
            Operation::LockAndUnlock => {
                let lock = probe.call(build_lock(&table.table_name));
                probe.call(build_unlock(lock));
                2
            }
        }
    }
}

/// Measures each selected workload, and passes its name and each target's calls per second to `report_row`.
pub fn measure_workloads(
    comparison: &Comparison,
    arguments: &Arguments,
    relay: Option<&RelayControl>,
    report_row: impl Fn(&str, &[Option<f64>]),
) {
    for workload in WORKLOADS.iter().filter(|workload| workload.client_count <= comparison.data.table_count) {
        let (client_count, operation_name) = (workload.client_count, workload.operation.get_name());
        let name = format!("{client_count} clients: {operation_name}");
        if !arguments.is_selected(&name) {
            continue;
        }
        let measure_rate = |targets: &[&Target]| {
            let mut clients = connect_clients(workload, targets, &comparison.data);
            // The warm-up also fills the connection pools.
            run_clients(&mut clients, arguments.time / 2);
            match relay {
                Some(relay) => relay.run_with_delay(relay.delay, || run_clients(&mut clients, arguments.time)),
                None => run_clients(&mut clients, arguments.time),
            }
        };
        let mut rates = Vec::from_iter(comparison.targets.iter().map(|target| Some(measure_rate(&[target]))));
        report_row(&name, &rates);

        if workload.has_two_server_row && !arguments.postgres.is_empty() {
            // The Hive columns repeat their single-server rates.
            for (skep, rate) in comparison.servers.iter().zip(&mut rates) {
                *rate = (skep.target.kind == Kind::SkepOnPostgres)
                    .then(|| measure_rate(&[&skep.target, &skep.start_second_server().target]));
            }
            report_row(&format!("{client_count} clients, two Skep servers: {operation_name}"), &rates);
        }
    }
}

/// Connects the clients of `workload`, distributed evenly over `targets`, which share one store.
fn connect_clients<'t>(workload: &Workload, targets: &[&'t Target], data: &Dataset) -> Vec<Client<'t>> {
    let connect_client = |index: usize| {
        let mut probe = Probe::connect(targets[index % targets.len()]);
        let table = if workload.operation == Operation::AddAndDropPartition {
            let mut table = create_scratch_table(&mut probe, &format!("servers{}_client{index}", targets.len()), true);
            // The partitions copy this descriptor, and must get their default locations.
            table.sd.as_mut().unwrap().location = None;
            table
        } else {
            probe.call(build_get_table(DATABASE, data.pick_table_name(index))).table
        };
        Client { probe, operation: workload.operation, table, round: 0 }
    };
    (0..workload.client_count).map(connect_client).collect()
}

/// Runs `clients` concurrently for `budget` and at least one round, and returns their total calls per second.
fn run_clients(clients: &mut [Client], budget: Duration) -> f64 {
    let start_barrier = &Barrier::new(clients.len());
    let results = thread::scope(|scope| {
        let threads = Vec::from_iter(clients.iter_mut().map(|client| {
            scope.spawn(move || {
                start_barrier.wait();
                let (start_time, mut call_count) = (Instant::now(), 0);
                while call_count == 0 || start_time.elapsed() < budget {
                    call_count += client.run_round();
                }
                (start_time, call_count)
            })
        }));
        Vec::from_iter(threads.into_iter().map(|handle| handle.join().unwrap()))
    });
    let first_start_time = results.iter().map(|(start_time, _)| start_time).min().expect("there is a client");
    let call_count: u32 = results.iter().map(|(_, call_count)| call_count).sum();
    f64::from(call_count) / first_start_time.elapsed().as_secs_f64()
}
