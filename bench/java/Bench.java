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
import java.util.concurrent.ThreadPoolExecutor.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongBinaryOperator;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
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
            answer("2 0 flood 1 16 20000 100000000");
            answer("2 0 hot 100000000");
        }
        new BufferedReader(new InputStreamReader(System.in))
                .lines().map(Bench::answer).forEach(System.out::println);
    }

    static String answer(String request) {
        String[] words = request.split(" ");
        long[] args = Arrays.stream(words).skip(3).mapToLong(Long::parseLong).toArray();
        try {
            boolean forks = List.of("flat", "tree").contains(words[2]);
            var bench = new Bench(Integer.parseInt(words[0]), Integer.parseInt(words[1]), forks);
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
            case "cancel" -> cancel((int) args[0], args[1], args[2], args[3]);
            case "delayed" -> delayed(args[0], args[1], args[2]);
            case "priorities" -> priorities((int) args[0], args[1], args[2]);
            case "wake" -> wake((int) args[0], args[1]);
            case "invokeAll" -> invokeAll((int) args[0], args[1]);
            case "invokeAny" -> invokeAny((int) args[0], args[1]);
            case "flat" -> subtasks(Bench::flat, args[0], args[1]);
            case "tree" -> subtasks(Bench::tree, args[0], args[1]);
            case "full-reject" -> whenFull(new AbortPolicy(), () -> reject(args[0], args[1]));
            case "full-caller-runs" -> whenFull(new CallerRunsPolicy(), () -> runHere(args[0], args[1]));
            case "full-discard-oldest" ->
                    whenFull(new DiscardOldestPolicy(), () -> discard(args[0], args[1]));
            default -> throw new IllegalArgumentException("no workload is named " + workload);
        };
    }

    // The pools

    Bench(int threads, int capacity, boolean forks) {
        this.threads = threads;
        pool = switch (contender) {
            case "jdk-array" ->
                    executor(new ArrayBlockingQueue<>(capacity > 0 ? capacity : ARRAY_CAPACITY));
            case "jdk-linked" ->
                    executor(new LinkedBlockingQueue<>(capacity > 0 ? capacity : Integer.MAX_VALUE));
            case "jdk-priority" -> executor(new PriorityBlockingQueue<>(11, Bench::byPriority));
            case "jdk-synchronous" -> executor(new SynchronousQueue<>());
            // Its first-in, first-out mode is meant only for tasks that do not fork.
            case "jdk-forkjoin" -> new ForkJoinPool(threads, p -> register(new ForkJoinThread(p)), null, !forks);
            case "jdk-scheduled" -> {
                var scheduler = new ScheduledThreadPoolExecutor(threads, r -> register(new PoolThread(r)));
                scheduler.setRemoveOnCancelPolicy(true);
                yield scheduler;
            }
            default -> throw new IllegalArgumentException("no pool is named " + contender);
        };
        release(blockWorkers());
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
                threads, threads, 60, TimeUnit.SECONDS, queue, r -> register(new PoolThread(r)), waitForRoom);
    }

    /** A task for the priority queue. A lower level goes first, and then a lower id. */
    record Prioritized(int level, long id) implements Runnable {
        @Override
        public void run() {
            record(id);
        }
    }

    static int byPriority(Runnable first, Runnable second) {
        if (!(first instanceof Prioritized a && second instanceof Prioritized b)) return 0;
        return a.level != b.level ? Integer.compare(a.level, b.level) : Long.compare(a.id, b.id);
    }

    // The check that every task ran exactly once, as in src/tally.rs. A thread's tally is a field
    // of the thread, which is quicker to reach than a ThreadLocal.

    /** A count and a checksum in the middle of an array, which keeps their cache line to them. */
    static final int COUNT = 16, CHECKSUM = 17, TALLY_LENGTH = 34;

    record Worker(Thread thread, AtomicLongArray tally) {}

    static final class PoolThread extends Thread {
        final AtomicLongArray tally = new AtomicLongArray(TALLY_LENGTH);

        PoolThread(Runnable body) {
            super(body);
        }
    }

    static final class ForkJoinThread extends ForkJoinWorkerThread {
        final AtomicLongArray tally = new AtomicLongArray(TALLY_LENGTH);

        ForkJoinThread(ForkJoinPool pool) {
            super(pool);
        }
    }

    /** A ForkJoinPool may run a task on the thread that joins it, which is the main one. */
    final AtomicLongArray callerTally = latestCallerTally = new AtomicLongArray(TALLY_LENGTH);
    static AtomicLongArray latestCallerTally;

    static AtomicLongArray tallyOf(Thread thread) {
        if (thread instanceof PoolThread worker) return worker.tally;
        return thread instanceof ForkJoinThread worker ? worker.tally : latestCallerTally;
    }

    <T extends Thread> T register(T thread) {
        thread.setName(WORKER);
        workers.add(new Worker(thread, tallyOf(thread)));
        return thread;
    }

    /** The first of that many ids, whose tasks must now run. */
    long newIds(long tasks) {
        expected += tasks;
        nextId += tasks;
        return nextId - tasks;
    }

    static long record(long id) {
        AtomicLongArray tally = tallyOf(Thread.currentThread());
        tally.setPlain(CHECKSUM, tally.getPlain(CHECKSUM) + hash(id));
        tally.setRelease(COUNT, tally.getPlain(COUNT) + 1);
        return id;
    }

    static long hash(long id) {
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
        long given = LongStream.range(1, nextId).map(Bench::hash).sum();
        require(total(CHECKSUM) == given, "some tasks ran twice, and as many never ran");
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

    static <T> T unchecked(Callable<T> call) {
        try {
            return call.call();
        } catch (Exception failure) {
            throw new IllegalStateException(failure);
        }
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
    Semaphore blockWorkers() {
        Semaphore running = new Semaphore(0), gate = new Semaphore(0);
        for (int thread = 0; thread < threads; thread++) {
            long id = newIds(1);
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

    static LongStream repeatFor(long time, LongSupplier pass) {
        var times = LongStream.builder();
        for (long total = 0; total < time; ) {
            long passTime = pass.getAsLong();
            total += passTime;
            times.add(passTime);
        }
        return times.build();
    }

    static double[] nanosPerTask(LongStream passes, long tasks) {
        return new double[] {passes.average().orElseThrow() / tasks};
    }

    /** The mean time for a task, over bursts of that many. A small burst comes first, as a warm-up. */
    static double[] repeatBursts(long tasks, long time, LongUnaryOperator burst) {
        burst.applyAsLong(tasks / 10);
        return nanosPerTask(repeatFor(time, () -> burst.applyAsLong(tasks)), tasks);
    }

    /** The mean time for an item, where each pass handles that many. It warms up first. */
    static double[] costPerItem(long items, long time, Runnable pass) {
        LongSupplier timed = () -> {
            long start = System.nanoTime();
            pass.run();
            return System.nanoTime() - start;
        };
        repeatFor(time / 10, timed);
        return nanosPerTask(repeatFor(time, timed), items);
    }

    /** The same, where a pass gets the first of that many ids, and runs a task for each. */
    double[] costPerTask(long tasks, long time, LongConsumer pass) {
        return costPerItem(tasks, time, () -> pass.accept(newIds(tasks)));
    }

    // The workloads

    double[] flood(int producers, int bytes, long tasks, long time) {
        return repeatBursts(tasks, time, size -> floodPass(producers, bytes, size));
    }

    long floodPass(int producers, int bytes, long tasks) {
        if (bytes > 0) {
            return burst(producers, newIds(tasks), tasks, bytes == 16 ? Bench::tiny : Bench::large);
        }
        expected += tasks;
        return burst(producers, 0, tasks, id -> () -> record(0));
    }

    double[] priorities(int levels, long tasks, long time) {
        LongFunction<Runnable> task = id -> new Prioritized((int) (id % levels), id);
        return repeatBursts(tasks, time, size -> burst(1, newIds(size), size, task));
    }

    double[] results(int tasks, long time) {
        return costPerTask(tasks, time, first -> {
            var handles = new ArrayList<Future<Long>>(tasks);
            for (int i = 0; i < tasks; i++) handles.add(pool.submit(tinyWithResult(first + i)));
            for (int i = 0; i < tasks; i++) join(handles.get(i), first + i);
        });
    }

    static List<Callable<Long>> listOf(long first, int tasks, LongFunction<Callable<Long>> task) {
        var list = new ArrayList<Callable<Long>>(tasks);
        for (int i = 0; i < tasks; i++) list.add(task.apply(first + i));
        return list;
    }

    double[] invokeAll(int tasks, long time) {
        return costPerTask(tasks, time, first -> {
            var handles = unchecked(() -> pool.invokeAll(listOf(first, tasks, Bench::tinyWithResult)));
            for (int i = 0; i < tasks; i++) join(handles.get(i), first + i);
        });
    }

    /** All but one of the tasks may never run, so they record nothing. */
    double[] invokeAny(int tasks, long time) {
        long[] calls = {0};
        return costPerItem(1, time, () -> {
            long first = tasks * calls[0]++;
            long winner = unchecked(() -> pool.invokeAny(listOf(first, tasks, number -> () -> number)));
            require(first <= winner && winner < first + tasks, "the result is from no task of this call");
        });
    }

    /** Runs `sum` as a task. It must record each id from its first argument to its second. */
    double[] subtasks(LongBinaryOperator sum, long tasks, long time) {
        return costPerTask(tasks, time, first -> {
            // A CompletableFuture, because the caller might itself run a ForkJoinTask that it joins.
            var total = CompletableFuture.supplyAsync(() -> sum.applyAsLong(first, first + tasks), pool);
            join(total, tasks * first + tasks * (tasks - 1) / 2);
        });
    }

    static long flat(long first, long end) {
        var handles = new ArrayList<ForkJoinTask<Long>>((int) (end - first));
        for (long id = first; id < end; id++) handles.add(ForkJoinTask.adapt(tinyWithResult(id)).fork());
        // Newest first, which is the order that ForkJoinTask recommends.
        long sum = 0;
        for (int i = handles.size() - 1; i >= 0; i--) sum += handles.get(i).join();
        return sum;
    }

    static long tree(long first, long end) {
        long middle = (first + end) / 2;
        if (middle == first) return record(first);
        ForkJoinTask<Long> right = ForkJoinTask.adapt(() -> tree(middle, end)).fork();
        return tree(first, middle) + right.join();
    }

    double[] whenFull(RejectedExecutionHandler policy, Supplier<double[]> measure) {
        var executor = (ThreadPoolExecutor) pool;
        Semaphore gate = blockWorkers();
        int capacity = executor.getQueue().remainingCapacity();
        for (int i = 0; i < capacity; i++) pool.execute(tiny(0));
        executor.setRejectedExecutionHandler(policy);
        double[] sample = measure.get();
        expected += capacity;
        release(gate);
        return sample;
    }

    double[] reject(long submits, long time) {
        return costPerItem(submits, time, () -> {
            long refused = 0;
            for (long i = 0; i < submits; i++) {
                try {
                    pool.execute(tiny(0));
                } catch (RejectedExecutionException full) {
                    refused++;
                }
            }
            require(refused == submits, "a full pool accepted a task");
        });
    }

    double[] runHere(long submits, long time) {
        return costPerTask(submits, time, first -> {
            for (long id = first; id < first + submits; id++) pool.execute(tiny(id));
        });
    }

    double[] discard(long submits, long time) {
        return costPerItem(submits, time, () -> {
            for (long i = 0; i < submits; i++) pool.execute(tiny(0));
        });
    }

    double[] wake(int bursts, long gap) {
        long[] times = LongStream.range(0, bursts).map(burst -> wakeAll(gap)).sorted().toArray();
        return new double[] {times[bursts / 2] / 1e3};
    }

    /** The time from the first submit until the last task has started. */
    long wakeAll(long gap) {
        var count = new AtomicInteger();
        var lastStart = new CompletableFuture<Long>();
        var gate = new Semaphore(0);
        sleep(gap);
        long first = newIds(threads), firstSubmit = System.nanoTime();
        for (int i = 0; i < threads; i++) {
            long id = first + i;
            pool.execute(() -> {
                if (count.incrementAndGet() == threads) lastStart.complete(System.nanoTime());
                gate.acquireUninterruptibly();
                record(id);
            });
        }
        long time = unchecked(() -> lastStart.get(60, TimeUnit.SECONDS)) - firstSubmit;
        release(gate);
        return time;
    }

    long roundTrip() {
        long id = newIds(1), start = System.nanoTime();
        join(pool.submit(tinyWithResult(id)), id);
        return System.nanoTime() - start;
    }

    static double[] p50AndP99(LongStream times) {
        long[] sorted = times.sorted().toArray();
        return Arrays.stream(new double[] {0.5, 0.99})
                .map(fraction -> sorted[(int) Math.round((sorted.length - 1) * fraction)] / 1e3)
                .toArray();
    }

    double[] hot(long time) {
        repeatFor(time / 10, this::roundTrip);
        return p50AndP99(repeatFor(time, this::roundTrip));
    }

    double[] asleep(long calls, long gap) {
        return p50AndP99(LongStream.range(0, calls).map(call -> {
            sleep(gap);
            return roundTrip();
        }));
    }

    double[] lateness(int timers, long firstDelay, long gap) {
        var scheduler = (ScheduledThreadPoolExecutor) pool;
        long[] lateness = new long[timers];
        long first = newIds(timers);
        for (int i = 0; i < timers; i++) {
            int index = i;
            long delay = firstDelay + gap * index, due = System.nanoTime() + delay;
            scheduler.schedule(() -> {
                lateness[index] = System.nanoTime() - due;
                record(first + index);
            }, delay, TimeUnit.NANOSECONDS);
        }
        sleep(firstDelay + gap * timers);
        awaitTasks();
        require(Arrays.stream(lateness).allMatch(late -> late >= 0), "a timer fired early");
        return p50AndP99(Arrays.stream(lateness));
    }

    double[] delayed(long timers, long delay, long time) {
        var scheduler = (ScheduledThreadPoolExecutor) pool;
        return costPerTask(timers, time, first -> {
            for (long id = first; id < first + timers; id++) {
                scheduler.schedule(tiny(id), delay, TimeUnit.NANOSECONDS);
            }
            awaitTasks();
        });
    }

    double[] cancel(int timers, long leastDelay, long stride, long time) {
        var scheduler = (ScheduledThreadPoolExecutor) pool;
        return costPerItem(timers, time, () -> {
            var handles = new ArrayList<Future<?>>(timers);
            for (int i = 0; i < timers; i++) {
                long delay = leastDelay + TimeUnit.SECONDS.toNanos(i * stride % timers);
                handles.add(scheduler.schedule(tiny(0), delay, TimeUnit.NANOSECONDS));
            }
            for (var handle : handles) require(handle.cancel(false), "a timer was not cancelled");
        });
    }

    static void multiply(long x, int steps) {
        for (int step = 0; step < steps; step++) x = (x ^ (x >>> 29)) * 0x2545f4914f6cdd1dL;
        if (x == 0) sink++;
    }

    double[] compute(long tasks, long each, long work) {
        int trialSteps = 100_000;
        long best = LongStream.rangeClosed(1, 20).map(seed -> {
            long start = System.nanoTime();
            multiply(seed, trialSteps);
            return System.nanoTime() - start;
        }).min().orElseThrow();
        int steps = (int) Math.round((double) trialSteps * each / best);
        LongFunction<Runnable> task = id -> () -> {
            multiply(id, steps);
            record(id);
        };
        burst(1, newIds(tasks / 10), tasks / 10, task);
        return new double[] {(double) burst(1, newIds(tasks), tasks, task) / work};
    }

    double[] sleeps(long tasks, long sleepTime) {
        LongFunction<Runnable> task = id -> () -> {
            sleep(sleepTime);
            record(id);
        };
        return new double[] {burst(1, newIds(tasks), tasks, task) / 1e6};
    }

    double[] trickle(long tasks, long gap, long settle) {
        sleep(settle);
        long[] before = workers.stream().mapToLong(worker -> worker.tally.get(COUNT)).toArray();
        long start = cpuTime();
        for (long task = 0; task < tasks; task++) {
            pool.execute(tiny(newIds(1)));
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

    double[] idle(long settle, long period) throws IOException {
        sleep(settle);
        long before = contextSwitches();
        sleep(period);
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
        Semaphore gate = blockWorkers();
        // An array queue has paid for its slots in advance, with a compressed pointer each.
        long before = liveHeap() - (contender.equals("jdk-array") ? 4L * ARRAY_CAPACITY : 0);
        long first = newIds(tasks);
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
