//! Which queue delivers soonest at 100,000 messages a second?
//!
//!     cargo run --release --example choose_queue

use std::collections::VecDeque;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use time_bench::{Bench, CpuSet, Error, LoopResult, Recorder, Stamp};

/// The first worker sends a stamp whenever one is due, and the second takes each as soon as it can.
fn pass_on(
    rec: &mut Recorder,
    send: impl Fn(Stamp),
    receive: impl Fn() -> Option<Stamp>,
) -> LoopResult {
    let (loops, mut done) = (rec.loops(), 0);
    rec.start();
    // No message comes if the sender has died.
    while done < loops && !rec.cancelled() {
        if rec.worker() == 0 {
            send(rec.stamp());
        } else if let Some(stamp) = receive() {
            rec.record_since(stamp);
        } else {
            continue;
        }
        done += 1;
    }
    rec.stop(done);
    Ok(())
}

fn main() -> Result<(), Error> {
    let cpus = CpuSet::allowed()?.first(2);
    let cpus = cpus.ok_or(Error::skipped("this needs two CPUs"))?;
    let (sender, receiver) = mpsc::channel();
    let (receiver, deque) = (Mutex::new(receiver), Mutex::new(VecDeque::new()));
    let send = |stamp| sender.send(stamp).unwrap();

    let report = Bench::new("queue")
        .rate(100_000.0)
        .compare_concurrent_with(&cpus, |worker| {
            worker.set_role(["send", "receive"][worker.index()]);
            Ok(())
        })
        .arm("sleeping", |rec| {
            let patience = Duration::from_millis(100);
            pass_on(rec, send, || {
                receiver.lock().unwrap().recv_timeout(patience).ok()
            })
        })
        .arm("polling", |rec| {
            pass_on(rec, send, || receiver.lock().unwrap().try_recv().ok())
        })
        .arm("locked_deque", |rec| {
            let push = |stamp| deque.lock().unwrap().push_back(stamp);
            pass_on(rec, push, || deque.lock().unwrap().pop_front())
        })
        .run()?;
    report.print(time_bench::Format::Table)
}
