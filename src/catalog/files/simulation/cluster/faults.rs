//! Injects errors, crashes, pauses, takeovers and restores before the calls of a server.

use proptest::prelude::RngExt;

use super::Cluster;
use crate::catalog::files::simulation::model::choose_random;
use crate::store::ServerId;
use crate::store::simulated::Fault;

const MAX_PAUSE_DEPTH: usize = 2;

impl Cluster {
    pub(super) fn inject_fault(&self, server: ServerId, call: &'static str) -> Fault {
        let mut state = self.state.lock();
        let (fault_rate, can_pause) = (state.fault_rate, state.pause_depth < MAX_PAUSE_DEPTH);
        let weight = if matches!(call, "rename" | "delete_object") { 3.0 } else { 1.0 };
        let has_fault = state.random.random_bool(fault_rate * weight);
        let is_late = state.running.last().is_some_and(|operation| operation.was_taken_over);
        let fault = choose_random(&mut state.random, &[Fault::Rejected, Fault::RequestLost, Fault::ReplyLost]).unwrap();
        let is_down = state.crashed_servers.contains(&server) || state.is_restoring;
        drop(state);
        // A call made after a takeover must not modify user data, even if its rollback would later restore the data.
        if is_late && self.database.query_number("SELECT count(*) FROM intents") == 0 {
            self.state.lock().model.check_rows(self.observer.get().unwrap(), &self.tree.lock());
        }
        let format_detail = || format!("server {server} at {call}");
        match self.generate_random_index(100) {
            _ if is_down || !has_fault => {}
            0..35 => {
                self.record_event("error", format!("{fault:?} for {}", format_detail()));
                return fault;
            }
            35..55 => {
                self.record_event("crash", format_detail());
                self.crash_server(server);
            }
            55..65 if can_pause => self.pause_server(server, false, format_detail()),
            // A copy cannot be fenced after its lease check, so no takeover is injected. The manual documents this
            // race.
            65..90 if can_pause => self.pause_server(server, call != "copy_object", format_detail()),
            90..99 => self.state.lock().dump = Some(self.database.dump()),
            _ => {
                let mut state = self.state.lock();
                state.is_restoring = state.dump.is_some();
            }
        }
        let state = self.state.lock();
        if state.crashed_servers.contains(&server) || state.is_restoring { Fault::Rejected } else { Fault::None }
    }

    /// Runs other steps while a call of `server` is paused.
    fn pause_server(&self, server: ServerId, is_takeover: bool, detail: String) {
        self.record_event(if is_takeover { "takeover" } else { "pause" }, detail);
        let other_slot = {
            let mut state = self.state.lock();
            state.pause_depth += 1;
            state.running.iter_mut().for_each(|operation| operation.was_taken_over |= is_takeover);
            usize::from(state.servers[0].as_ref().is_some_and(|catalog| catalog.server_id() == server))
        };
        if is_takeover {
            self.database.live_servers.lock().remove(&server);
            self.get_server(other_slot).inspect(|other| self.run_recovery(other));
        }
        for _ in 0..self.generate_random_index(12) {
            // The paused server's other threads may run too.
            if self.generate_random_index(8) == 0 { self.run_step() } else { self.run_step_on(other_slot) }
        }
        let mut state = self.state.lock();
        state.pause_depth -= 1;
        if !state.crashed_servers.contains(&server) {
            self.database.live_servers.lock().insert(server);
        }
    }
}
