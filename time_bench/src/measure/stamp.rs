//! Latencies that begin on one thread and end on another.

use super::recorder::Recorder;

/// When a message was sent; see [`Recorder::stamp`].
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// 0 in a call that takes no latencies.
    ticks: u64,
    /// How long the message had been due by then.
    late_ns: f64,
}

/// What a call has received.
#[derive(Debug, Default)]
pub(super) struct Inbox {
    /// When the call began.
    pub opened_at: u64,
    /// The ticks that the last message was on its way for, and the fewest that any was.
    transit: Option<(u64, u64)>,
}

impl Inbox {
    /// How long the last message stood in a queue.
    pub fn queued_ticks(&self) -> u64 {
        self.transit.map_or(0, |(last, quickest)| last - quickest)
    }
}

impl Recorder {
    /// The time, to travel with a message to [`record_since`](Self::record_since). It reads the
    /// clock only if the call [wants latencies](Self::wants_latency).
    ///
    /// Under [`rate`](crate::Bench::rate) or [`think_time`](crate::Bench::think_time), each stamp
    /// begins an operation, and so first waits until that is due.
    ///
    /// ```
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// let bench = time_bench::Bench::new("channel").latency();
    /// # let bench = bench.samples(7);
    /// let report = bench.run(|rec| {
    ///     rec.start();
    ///     for _ in 0..rec.loops() {
    ///         sender.send(rec.stamp())?;
    ///         // As a rule, on another worker.
    ///         rec.record_since(receiver.recv()?);
    ///     }
    ///     rec.stop(rec.loops());
    ///     Ok(())
    /// })?;
    /// assert!(report.results()[0].latency_ns().is_some());
    /// # Ok::<(), time_bench::Error>(())
    /// ```
    #[inline]
    pub fn stamp(&mut self) -> Stamp {
        let mut stamp = Stamp {
            ticks: 0,
            late_ns: 0.0,
        };
        if self.laps.are_wanted {
            if self.is_paced() {
                self.end_operation(self.meter.clock.after());
                self.await_turn();
            }
            stamp.ticks = self.meter.clock.before();
            if self.is_paced() {
                stamp.late_ns = self.begin_operation(stamp.ticks);
            }
        }
        stamp
    }

    /// Records the time since `stamp` as a latency of this worker. Under [`rate`](crate::Bench::rate),
    /// that is since the message was due. A stamp from an earlier call is left out, since the
    /// workers have rested meanwhile.
    #[inline]
    pub fn record_since(&mut self, stamp: Stamp) {
        if self.laps.are_wanted && stamp.ticks >= self.frame.inbox.opened_at {
            let ticks = self.meter.clock.after().saturating_sub(stamp.ticks);
            let transit = &mut self.frame.inbox.transit;
            *transit = Some((
                ticks,
                transit.map_or(ticks, |(_, quickest)| quickest.min(ticks)),
            ));
            let ns = ticks as f64 * self.meter.clock.ns_per_tick - self.laps.empty_ns;
            self.parts[self.current].laps.push(stamp.late_ns + ns);
        }
    }
}
