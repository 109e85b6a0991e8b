//! A producer and a consumer on different CPUs, each with its own cost per item.
//!
//!     cargo run --release --example producer_consumer

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use time_bench::{Bench, CpuSet, Error, LoopResult, Recorder};

enum End {
    Producer(SyncSender<u64>),
    Consumer(Receiver<u64>),
}

fn produce(rec: &mut Recorder, queue: &SyncSender<u64>) -> LoopResult {
    let loops = rec.loops();
    rec.start();
    for item in 0..loops {
        while queue.try_send(item).is_err() {
            // The queue stays full for ever if the consumer has died.
            if rec.cancelled() {
                return Ok(());
            }
        }
    }
    rec.stop(loops);
    Ok(())
}

fn consume(rec: &mut Recorder, queue: &Receiver<u64>) -> LoopResult {
    let (loops, mut received, mut in_order) = (rec.loops(), 0, true);
    rec.start();
    while received < loops {
        if let Ok(item) = queue.try_recv() {
            in_order &= item == received;
            received += 1;
        } else if rec.cancelled() {
            return Ok(());
        }
    }
    rec.stop(received);
    if in_order {
        Ok(())
    } else {
        Err("items arrived out of order".into())
    }
}

fn main() -> Result<(), Error> {
    let cpus = CpuSet::allowed()?
        .first(2)
        .ok_or(Error::skipped("this needs two CPUs"))?;
    let (sender, receiver) = sync_channel(256);
    let receiver = Mutex::new(Some(receiver));
    let report = Bench::new("channel").run_concurrent_with(
        &cpus,
        |worker| {
            if worker.index() == 0 {
                worker.set_role("send");
                return Ok(End::Producer(sender.clone()));
            }
            worker.set_role("receive");
            let receiver = receiver.lock().unwrap().take();
            Ok(End::Consumer(receiver.ok_or("there is only one receiver")?))
        },
        |rec, end| match end {
            End::Producer(queue) => produce(rec, queue),
            End::Consumer(queue) => consume(rec, queue),
        },
    )?;
    report.print(time_bench::Format::Table)
}
