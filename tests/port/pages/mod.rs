//! Tests the web pages, metrics and health checks over HTTP, and the operator commands.

mod browsing;
mod metrics;
mod operating;

use regex::Regex;

use crate::support::{Server, raw};

/// Sends an HTTP request with `host` as its `Host` header, and returns the full response.
fn send_request(server: &Server, method: &str, host: &str, path: &str) -> String {
    raw::send_http_request(server, method, path, &format!("Host: {host}\r\n"))
}

fn fetch_page(server: &Server, path: &str) -> String {
    send_request(server, "GET", "localhost", path)
}

fn parse_status(reply: &str) -> &str {
    &reply["HTTP/1.1 ".len()..][..3]
}

/// Returns the text of the page at `path`, without tags and with one space between cells.
fn fetch_text(server: &Server, path: &str) -> String {
    let reply = fetch_page(server, path);
    let block_level_html = Regex::new("</?(span|mark|code)[^>]*>").unwrap().replace_all(&reply, "");
    Regex::new(r"(<[^>]*>|\s)+").unwrap().replace_all(&block_level_html, " ").into_owned()
}

#[track_caller]
fn assert_shows(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in: {text}"));
}

#[track_caller]
fn run_command(server: &Server, arguments: &[&str]) -> String {
    let output = server.build_command(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
