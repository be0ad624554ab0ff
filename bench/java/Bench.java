import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * The JDK's side of the benchmark: the workloads of src/workloads, step for step, on the pool that
 * the argument names. A request is a line of "threads capacity workload arguments...", with times
 * in nanoseconds and a capacity of 0 for no bound. The reply is a line of numbers.
 */
public final class Bench {
    /** An array queue must have a bound. No workload queues more than this. */
    static final int ARRAY_CAPACITY = 200_000;
    static final String WORKER = "bench-worker";

    static String contender;
    /** Written where a result would otherwise be unused, so that the JIT keeps the work. */
    static long sink;

    final int threads;
    final ExecutorService pool;
    final List<Worker> workers = new CopyOnWriteArrayList<>();
    long expected = 0;
    long nextId = 1;

    public static void main(String[] args) throws IOException {
        contender = args[0];
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        // The slow workloads run too few tasks to get the pool's own code compiled.
        for (int pass = 0; pass < 3; pass++) {
            answer("2 0 flood 1 16 200000 50000000");
            answer("2 0 hot 100000000");
        }
        new BufferedReader(new InputStreamReader(System.in))
                .lines().map(Bench::answer).forEach(System.out::println);
    }

    static String answer(String request) {
        String[] words = request.split(" ");
        long[] args = Arrays.stream(words).skip(3).mapToLong(Long::parseLong).toArray();
        try {
            var bench = new Bench(Integer.parseInt(words[0]), Integer.parseInt(words[1]));
            double[] sample = bench.measure(words[2], args);
            bench.stopAndCheck();
            return Arrays.stream(sample).mapToObj(Double::toString).collect(Collectors.joining(" "));
        } catch (Exception failure) {
            throw new IllegalStateException(request, failure);
        }
    }

    double[] measure(String workload, long[] args) throws Exception {
        return switch (workload) {
            case "flood" -> flood((int) args[0], (int) args[1], args[2], args[3]);
            case "results" -> results((int) args[0], args[1]);
            case "hot" -> hot(args[0]);
            case "asleep" -> asleep(args[0], args[1]);
            case "compute" -> compute(args[0], args[1], args[2]);
            case "sleeps" -> sleeps(args[0], args[1]);
            case "trickle" -> trickle(args[0], args[1], args[2]);
            case "idle" -> idle(args[0], args[1]);
            case "memory" -> memory((int) args[0], args[1] == 1, args[2]);
            case "lateness" -> lateness((int) args[0], args[1], args[2]);
            case "cancel" -> cancel((int) args[0], args[1], args[2]);
            default -> throw new IllegalArgumentException("no workload is named " + workload);
        };
    }

    // The pools

    Bench(int threads, int capacity) {
        this.threads = threads;
        pool = switch (contender) {
            case "jdk-array" ->
                    executor(new ArrayBlockingQueue<>(capacity > 0 ? capacity : ARRAY_CAPACITY));
            case "jdk-linked" ->
                    executor(new LinkedBlockingQueue<>(capacity > 0 ? capacity : Integer.MAX_VALUE));
            // In the first-in, first-out mode that is meant for tasks which do not fork.
            case "jdk-forkjoin" -> new ForkJoinPool(threads, p -> enrol(new Stealer(p)), null, true);
            case "jdk-scheduled" -> {
                var scheduler = new ScheduledThreadPoolExecutor(threads, r -> enrol(new Plain(r)));
                scheduler.setRemoveOnCancelPolicy(true);
                yield scheduler;
            }
            default -> throw new IllegalArgumentException("no pool is named " + contender);
        };
        release(hold());
    }

    ExecutorService executor(BlockingQueue<Runnable> queue) {
        RejectedExecutionHandler waitForRoom = (task, executor) -> {
            try {
                queue.put(task);
            } catch (InterruptedException interrupt) {
                throw new RejectedExecutionException(interrupt);
            }
        };
        return new ThreadPoolExecutor(
                threads, threads, 60, TimeUnit.SECONDS, queue, r -> enrol(new Plain(r)), waitForRoom);
    }

    // The check that every task ran exactly once, as in src/tally.rs. A thread's tally is a field
    // of the thread, which is quicker to reach than a ThreadLocal.

    /** A count and a checksum in the middle of an array, which keeps their cache line to them. */
    static final int COUNT = 16, CHECKSUM = 17, TALLY_LENGTH = 34;

    record Worker(Thread thread, AtomicLongArray tally) {}

    static final class Plain extends Thread {
        final AtomicLongArray tally = new AtomicLongArray(TALLY_LENGTH);

        Plain(Runnable body) {
            super(body);
        }
    }

    static final class Stealer extends ForkJoinWorkerThread {
        final AtomicLongArray tally = new AtomicLongArray(TALLY_LENGTH);

        Stealer(ForkJoinPool pool) {
            super(pool);
        }
    }

    /** A ForkJoinPool may run a task on the thread that joins it, which is the main one. */
    final AtomicLongArray callerTally = latestCallerTally = new AtomicLongArray(TALLY_LENGTH);
    static AtomicLongArray latestCallerTally;

    static AtomicLongArray tallyOf(Thread thread) {
        if (thread instanceof Plain plain) return plain.tally;
        return thread instanceof Stealer stealer ? stealer.tally : latestCallerTally;
    }

    <T extends Thread> T enrol(T thread) {
        thread.setName(WORKER);
        workers.add(new Worker(thread, tallyOf(thread)));
        return thread;
    }

    /** The first of that many ids, whose tasks must now run. */
    long draw(long tasks) {
        expected += tasks;
        nextId += tasks;
        return nextId - tasks;
    }

    static long record(long id) {
        AtomicLongArray tally = tallyOf(Thread.currentThread());
        tally.setPlain(CHECKSUM, tally.getPlain(CHECKSUM) + scramble(id));
        tally.setRelease(COUNT, tally.getPlain(COUNT) + 1);
        return id;
    }

    static long scramble(long id) {
        long spread = id * 0x9e3779b97f4a7c15L;
        return (spread ^ (spread >>> 32)) * spread;
    }

    long total(int index) {
        long total = callerTally.get(index);
        for (Worker worker : workers) total += worker.tally.get(index);
        return total;
    }

    void awaitTasks() {
        long start = System.nanoTime();
        while (total(COUNT) < expected) {
            require(System.nanoTime() - start < 60e9, "some tasks never ran");
            LockSupport.parkNanos(20_000);
        }
    }

    void stopAndCheck() throws InterruptedException {
        pool.shutdown();
        for (Worker worker : workers) worker.thread.join();
        require(total(COUNT) == expected, total(COUNT) + " tasks ran, not " + expected);
        long drawn = LongStream.range(1, nextId).map(Bench::scramble).sum();
        require(total(CHECKSUM) == drawn, "some tasks ran twice, and as many never ran");
    }

    static void require(boolean condition, String failure) {
        if (!condition) throw new IllegalStateException(failure);
    }

    // Steps that several workloads take

    static Runnable tiny(long id) {
        long copy = id;
        return () -> record(id & copy);
    }

    static Callable<Long> tinyWithResult(long id) {
        long copy = id;
        return () -> record(id & copy);
    }

    static Runnable large(long id) {
        long a = id, b = id, c = id, d = id, e = id, f = id, g = id, h = id, i = id, j = id, k = id;
        int last = (int) id;
        return () -> record(id & a & b & c & d & e & f & g & h & i & j & k & last);
    }

    static void join(Future<Long> handle, long id) {
        try {
            require(handle.get() == id, "a handle gave another task's result");
        } catch (InterruptedException | ExecutionException failure) {
            throw new IllegalStateException(failure);
        }
    }

    /** Unlike one park, this does not return early. Thread.sleep rounds to milliseconds. */
    static void sleep(long nanos) {
        long end = System.nanoTime() + nanos;
        for (long left = nanos; left > 0; left = end - System.nanoTime()) LockSupport.parkNanos(left);
    }

    /** Keeps every thread busy. A Phaser would make a ForkJoinPool start more threads. */
    Semaphore hold() {
        Semaphore running = new Semaphore(0), gate = new Semaphore(0);
        for (int thread = 0; thread < threads; thread++) {
            long id = draw(1);
            pool.execute(() -> {
                running.release();
                gate.acquireUninterruptibly();
                record(id);
            });
            running.acquireUninterruptibly();
        }
        return gate;
    }

    void release(Semaphore gate) {
        gate.release(threads);
        awaitTasks();
    }

    long burst(int producers, long first, long tasks, LongFunction<Runnable> task) {
        Phaser ready = new Phaser(producers), done = new Phaser(producers);
        long[] starts = new long[producers];
        for (int index = producers - 1; index >= 0; index--) {
            int producer = index;
            Runnable produce = () -> {
                ready.arriveAndAwaitAdvance();
                starts[producer] = System.nanoTime();
                long end = first + tasks * (producer + 1) / producers;
                for (long id = first + tasks * producer / producers; id < end; id++) {
                    pool.execute(task.apply(id));
                }
                done.arrive();
            };
            if (producer == 0) produce.run();
            else new Thread(produce).start();
        }
        done.awaitAdvance(0);
        awaitTasks();
        return System.nanoTime() - Arrays.stream(starts).min().orElseThrow();
    }

    static LongStream repeatFor(long span, LongSupplier pass) {
        var times = LongStream.builder();
        for (long total = 0; total < span; ) {
            long time = pass.getAsLong();
            total += time;
            times.add(time);
        }
        return times.build();
    }

    static double[] nanosPerTask(LongStream passes, long tasks) {
        return new double[] {passes.average().orElseThrow() / tasks};
    }

    // The workloads

    double[] flood(int producers, int bytes, long tasks, long span) {
        floodPass(producers, bytes, tasks / 10);
        return nanosPerTask(repeatFor(span, () -> floodPass(producers, bytes, tasks)), tasks);
    }

    long floodPass(int producers, int bytes, long tasks) {
        if (bytes > 0) {
            return burst(producers, draw(tasks), tasks, bytes == 16 ? Bench::tiny : Bench::large);
        }
        expected += tasks;
        return burst(producers, 0, tasks, id -> () -> record(0));
    }

    double[] results(int tasks, long span) {
        LongSupplier pass = () -> {
            long first = draw(tasks), start = System.nanoTime();
            var handles = new ArrayList<Future<Long>>(tasks);
            for (int i = 0; i < tasks; i++) handles.add(pool.submit(tinyWithResult(first + i)));
            for (int i = 0; i < tasks; i++) join(handles.get(i), first + i);
            return System.nanoTime() - start;
        };
        repeatFor(span / 10, pass);
        return nanosPerTask(repeatFor(span, pass), tasks);
    }

    long roundTrip() {
        long id = draw(1), start = System.nanoTime();
        join(pool.submit(tinyWithResult(id)), id);
        return System.nanoTime() - start;
    }

    static double[] p50AndP99(LongStream times) {
        long[] sorted = times.sorted().toArray();
        return Arrays.stream(new double[] {0.5, 0.99})
                .map(fraction -> sorted[(int) Math.round((sorted.length - 1) * fraction)] / 1e3)
                .toArray();
    }

    double[] hot(long span) {
        repeatFor(span / 10, this::roundTrip);
        return p50AndP99(repeatFor(span, this::roundTrip));
    }

    double[] asleep(long calls, long gap) {
        return p50AndP99(LongStream.range(0, calls).map(call -> {
            sleep(gap);
            return roundTrip();
        }));
    }

    double[] lateness(int timers, long lead, long gap) {
        var scheduler = (ScheduledThreadPoolExecutor) pool;
        long[] lateness = new long[timers];
        long first = draw(timers);
        for (int i = 0; i < timers; i++) {
            int index = i;
            long delay = lead + gap * index, due = System.nanoTime() + delay;
            scheduler.schedule(() -> {
                lateness[index] = System.nanoTime() - due;
                record(first + index);
            }, delay, TimeUnit.NANOSECONDS);
        }
        sleep(lead + gap * timers);
        awaitTasks();
        require(Arrays.stream(lateness).allMatch(late -> late >= 0), "a timer fired early");
        return p50AndP99(Arrays.stream(lateness));
    }

    double[] cancel(int timers, long delay, long span) {
        var scheduler = (ScheduledThreadPoolExecutor) pool;
        LongSupplier pass = () -> {
            long start = System.nanoTime();
            var handles = new ArrayList<Future<?>>(timers);
            for (int i = 0; i < timers; i++) {
                handles.add(scheduler.schedule(tiny(0), delay, TimeUnit.NANOSECONDS));
            }
            for (var handle : handles) require(handle.cancel(false), "a timer was not cancelled");
            return System.nanoTime() - start;
        };
        repeatFor(span / 10, pass);
        return nanosPerTask(repeatFor(span, pass), timers);
    }

    static void churn(long x, int steps) {
        for (int step = 0; step < steps; step++) x = (x ^ (x >>> 29)) * 0x2545f4914f6cdd1dL;
        if (x == 0) sink++;
    }

    double[] compute(long tasks, long each, long work) {
        int trialSteps = 100_000;
        long best = LongStream.rangeClosed(1, 20).map(seed -> {
            long start = System.nanoTime();
            churn(seed, trialSteps);
            return System.nanoTime() - start;
        }).min().orElseThrow();
        int steps = (int) Math.round((double) trialSteps * each / best);
        LongFunction<Runnable> task = id -> () -> {
            churn(id, steps);
            record(id);
        };
        burst(1, draw(tasks / 10), tasks / 10, task);
        return new double[] {(double) burst(1, draw(tasks), tasks, task) / work};
    }

    double[] sleeps(long tasks, long nap) {
        LongFunction<Runnable> task = id -> () -> {
            sleep(nap);
            record(id);
        };
        return new double[] {burst(1, draw(tasks), tasks, task) / 1e6};
    }

    double[] trickle(long tasks, long gap, long settle) {
        sleep(settle);
        long[] before = workers.stream().mapToLong(worker -> worker.tally.get(COUNT)).toArray();
        long start = cpuTime();
        for (long task = 0; task < tasks; task++) {
            pool.execute(tiny(draw(1)));
            sleep(gap);
        }
        awaitTasks();
        double micros = (cpuTime() - start) / 1e3;
        int used = workers.size();
        for (int i = 0; i < before.length; i++) {
            if (workers.get(i).tally.get(COUNT) == before[i]) used--;
        }
        return new double[] {micros / tasks, used};
    }

    /** Of the caller and the workers: the JVM's own threads are not the pool's doing. */
    long cpuTime() {
        var clocks = ManagementFactory.getThreadMXBean();
        long total = clocks.getCurrentThreadCpuTime();
        for (Worker worker : workers) total += clocks.getThreadCpuTime(worker.thread.getId());
        return total;
    }

    double[] idle(long settle, long spell) throws IOException {
        sleep(settle);
        long before = contextSwitches();
        sleep(spell);
        return new double[] {contextSwitches() - before};
    }

    long contextSwitches() throws IOException {
        long switches = 0, found = 0;
        for (var thread : Path.of("/proc/self/task").toFile().listFiles()) {
            List<String> status;
            try {
                status = Files.readAllLines(thread.toPath().resolve("status"));
            } catch (IOException ended) {
                continue; // The JIT's threads come and go.
            }
            if (!status.contains("Name:\t" + WORKER)) continue;
            found++;
            for (String line : status) {
                if (line.contains("ctxt_switches:")) switches += Long.parseLong(line.split("\t")[1]);
            }
        }
        require(found == threads, "/proc lists " + found + " workers, not " + threads);
        return switches;
    }

    double[] memory(int tasks, boolean withHandles, long settle) {
        var handles = new ArrayList<Future<Long>>(tasks);
        Semaphore gate = hold();
        // An array queue has paid for its slots in advance, with a compressed pointer each.
        long before = liveHeap() - (contender.equals("jdk-array") ? 4L * ARRAY_CAPACITY : 0);
        long first = draw(tasks);
        for (long id = first; id < first + tasks; id++) {
            if (withHandles) handles.add(pool.submit(tinyWithResult(id)));
            else pool.execute(tiny(id));
        }
        double queued = liveHeap() - before;
        release(gate);
        for (int i = 0; i < handles.size(); i++) join(handles.get(i), first + i);
        handles.clear();
        sleep(settle);
        double kept = Math.max(0, liveHeap() - before);
        Reference.reachabilityFence(handles);
        return new double[] {queued / tasks, kept / tasks};
    }

    static long liveHeap() {
        System.gc();
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(space -> space.getType() == MemoryType.HEAP)
                .mapToLong(space -> space.getCollectionUsage().getUsed())
                .sum();
    }
}
