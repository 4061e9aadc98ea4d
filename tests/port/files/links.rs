//! Tests symbolic links that are created after a location is stored.

use std::os::unix::fs::symlink;

use super::*;

fn move_and_symlink_directory(directory: &Path, target: &Path) {
    fs::rename(directory, target).and_then(|()| symlink(target, directory)).unwrap();
}

#[test]
fn a_directory_that_is_moved_and_linked_back_still_protects_its_tables() {
    for moved_path in ["warehouse", "warehouse/zone"] {
        let server = Server::start();
        let shared_directory = server.warehouse().join("zone/shared");
        create_table_at(&server, "default.first", "EXTERNAL_TABLE", &shared_directory);
        create_table_at(&server, "default.second", "MANAGED_TABLE", &shared_directory);
        create_table(&mut server.connect_client(), &build_table("default.earlier_drop", "id int", ""));
        drop_table(&server, "default.earlier_drop", true).unwrap();
        write_file(&shared_directory.join("rows"));
        let target =
            if moved_path == "warehouse" { server.directory().join("disk") } else { server.warehouse().join("disk") };
        move_and_symlink_directory(&server.directory().join(moved_path), &target);

        drop_table(&server, "default.second", true).unwrap();
        create_table_at(&server, "default.third", "MANAGED_TABLE", &shared_directory);
        drop_table(&server, "default.third", true).unwrap();
        assert!(shared_directory.join("rows").exists(), "after {moved_path} was moved");
    }
}

#[test]
fn a_table_created_after_the_warehouse_was_moved_conflicts_with_earlier_tables() {
    let server = Server::start();
    let shared_directory = server.warehouse().join("shared");
    create_table_at(&server, "default.first", "EXTERNAL_TABLE", &shared_directory);
    write_file(&shared_directory.join("rows"));
    move_and_symlink_directory(&server.warehouse(), &server.directory().join("disk"));
    create_table_at(&server, "default.second", "MANAGED_TABLE", &shared_directory);
    drop_table(&server, "default.second", true).unwrap();
    assert!(shared_directory.join("rows").exists());
}

#[test]
fn a_link_that_replaces_a_managed_directory_gives_no_authority_over_its_target() {
    let server = Server::start();
    let (outside_directory, other_directory) = (server.directory().join("outside"), server.warehouse().join("others"));
    let partitioned_table = build_table("default.p", "id int", "day string");
    for new_table in
        [&build_table("default.t", "id int", ""), &build_table("default.u", "id int", ""), &partitioned_table]
    {
        create_table(&mut server.connect_client(), new_table);
    }
    add_partitions(&mut server.connect_client(), &partitioned_table, 1);
    create_table_at(&server, "default.others", "EXTERNAL_TABLE", &other_directory);
    for (name, target) in [("t", &outside_directory), ("p/day=0", &outside_directory), ("u", &other_directory)] {
        write_file(&target.join("rows"));
        fs::remove_dir(server.warehouse().join(name))
            .and_then(|()| symlink(target, server.warehouse().join(name)))
            .unwrap();
    }

    assert!(drop_table(&server, "default.t", true).is_err_and(|error| error.to_string().contains("cannot delete")));
    let (db_name, table_name, values) = ("default".into(), "p".into(), to_strings(&["0"]));
    assert!(
        server.connect_client().call(&calls::DropPartition { db_name, table_name, values, delete_data: true }).is_err()
    );
    drop_table(&server, "default.u", true).unwrap();
    assert!(outside_directory.join("rows").exists() && other_directory.join("rows").exists());
}

#[test]
fn a_link_that_leads_into_another_table_is_not_followed() {
    let server = Server::start();
    ["default.t", "default.u"]
        .iter()
        .for_each(|name| create_table(&mut server.connect_client(), &build_table(name, "id int", "")));
    let (directory, target) = (server.warehouse().join("t"), server.warehouse().join("u/nested"));
    write_file(&target.join("rows"));
    fs::remove_dir(&directory).and_then(|()| symlink(&target, &directory)).unwrap();
    assert!(drop_table(&server, "default.t", true).unwrap_err().to_string().contains("default.u"));
    assert!(target.join("rows").exists());
}
