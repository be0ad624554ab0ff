import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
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

    static String contender;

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
            answer("2 0 flood 1 20000 100000000");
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
            case "flood" -> flood((int) args[0], args[1], args[2]);
            case "results" -> results((int) args[0], args[1]);
            case "hot" -> hot(args[0]);
            case "asleep" -> asleep(args[0], args[1]);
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
            case "jdk-forkjoin" -> new ForkJoinPool(threads, p -> register(new ForkJoinThread(p)), null, true);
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

    double[] flood(int producers, long tasks, long time) {
        return repeatBursts(tasks, time, size -> burst(producers, newIds(size), size, Bench::tiny));
    }

    double[] results(int tasks, long time) {
        return costPerTask(tasks, time, first -> {
            var handles = new ArrayList<Future<Long>>(tasks);
            for (int i = 0; i < tasks; i++) handles.add(pool.submit(tinyWithResult(first + i)));
            for (int i = 0; i < tasks; i++) join(handles.get(i), first + i);
        });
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
}
