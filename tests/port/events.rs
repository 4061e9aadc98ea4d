//! The storage of a batch of notification events.

use skep::wire::calls::{AlterPartitions, GetCurrentNotificationEventId, GetNextNotification};
use skep::wire::hive::{NotificationEventRequest, Table};

use crate::support::*;

#[test]
fn a_batch_stores_its_table_once_and_each_event_shows_it() {
    let server = Server::start();
    let mut client = server.connect_client();
    // The filler is random, so that it is incompressible.
    let filler = String::from_iter((0..2000).map(|_| uuid::Uuid::new_v4().simple().to_string()));
    let parameters = [("filler".into(), filler.clone())].into();
    let table = Table { parameters, ..build_table("default.t", "id int", "p int") };
    create_table(&mut client, &table);
    add_partitions(&mut client, &table, 20);
    let previous_id = client.call(&GetCurrentNotificationEventId {}).unwrap().event_id;

    let partitions = get_partitions(&mut client, "default.t").unwrap();
    client.call(&AlterPartitions { db_name: "default".into(), table_name: "t".into(), partitions }).unwrap();

    assert_eq!(client.call(&GetCurrentNotificationEventId {}).unwrap().event_id, previous_id + 20);
    let query = "SELECT count(*) FROM changes WHERE action = 'ALTER_PARTITION' AND length(body) > 10000";
    assert_eq!(server.query_scalar(query), 1);
    for (offset, event_count) in [(0, 20), (7, 1)] {
        let request = NotificationEventRequest {
            last_event: previous_id + offset,
            max_events: Some(event_count),
            ..Default::default()
        };
        let events = client.call(&GetNextNotification { request }).unwrap().events;
        assert_eq!(events.iter().filter(|event| event.message.contains(&filler)).count(), event_count as usize);
    }
}
