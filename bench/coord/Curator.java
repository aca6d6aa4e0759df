import java.io.Closeable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.queue.DistributedQueue;
import org.apache.curator.framework.recipes.queue.QueueBuilder;
import org.apache.curator.framework.recipes.queue.QueueConsumer;
import org.apache.curator.framework.recipes.queue.QueueSerializer;
import org.apache.curator.framework.recipes.queue.SimpleDistributedQueue;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryForever;
import org.apache.zookeeper.CreateMode;

/** Curator's side of the benchmark. Arguments: the address, and how many sessions to keep. */
public class Curator {
    static final int QUEUE_BATCH = 25;

    public static void main(String[] args) throws Exception {
        List<CuratorFramework> clients = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(args[1]); i++) {
            CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], 40_000, 30_000, new RetryForever(1));
            client.start();
            client.blockUntilConnected();
            clients.add(client);
        }
        ExecutorService threads = Executors.newCachedThreadPool();
        try (Scanner requests = new Scanner(System.in).useLocale(Locale.ROOT)) {
            while (requests.hasNext()) {
                String workload = requests.next(), path = requests.next();
                System.out.println(measure(threads, clients.subList(0, requests.nextInt()), workload, path, requests.nextDouble()));
            }
        } finally {
            threads.shutdownNow();
            clients.forEach(CuratorFramework::close);
        }
    }

    static double measure(ExecutorService threads, List<CuratorFramework> clients, String workload, String path, double seconds) throws Exception {
        List<Closeable> opened = new ArrayList<>();
        List<Callable<Long>> workers = new ArrayList<>();
        Semaphore consumed = new Semaphore(0);
        long started = System.nanoTime();
        for (CuratorFramework client : clients) {
            Callable<Integer> step = step(client, workload, path, consumed, opened);
            workers.add(() -> {
                long done = 0;
                while (System.nanoTime() - started < seconds * 1e9) {
                    done += step.call();
                }
                return done;
            });
        }
        long total = 0;
        for (Future<Long> done : threads.invokeAll(workers)) {
            total += done.get();
        }
        double rate = total * 1e9 / (System.nanoTime() - started);
        for (Closeable closeable : opened) {
            closeable.close();
        }
        return rate;
    }

    /** Returns a step that does some operations, and says how many. */
    static Callable<Integer> step(CuratorFramework client, String workload, String path, Semaphore consumed, List<Closeable> opened) throws Exception {
        switch (workload) {
            case "lock":
                InterProcessMutex lock = new InterProcessMutex(client, path);
                return () -> { lock.acquire(); lock.release(); return 1; };
            case "sequence":
                return () -> {
                    client.delete().forPath(client.create().creatingParentsIfNeeded().withProtection()
                        .withMode(CreateMode.EPHEMERAL_SEQUENTIAL).forPath(path + "/id-"));
                    return 1;
                };
            case "counter":
            case "blocks":
                DistributedAtomicLong counter = new DistributedAtomicLong(client, path, new RetryForever(1));
                return () -> counter.increment().succeeded() ? 1 : 0;
            case "queue":
                Bytes bytes = new Bytes(consumed);
                DistributedQueue<byte[]> queue = QueueBuilder.builder(client, bytes, bytes, path + "/items")
                    .lockPath(path + "/locks").putInBackground(false).buildQueue();
                queue.start();
                opened.add(queue);
                return () -> {
                    for (int i = 0; i < QUEUE_BATCH; i++) queue.put(new byte[100]);
                    consumed.acquire(QUEUE_BATCH);
                    return QUEUE_BATCH;
                };
            default:
                SimpleDistributedQueue simple = new SimpleDistributedQueue(client, path);
                return () -> {
                    for (int i = 0; i < QUEUE_BATCH; i++) simple.offer(new byte[100]);
                    for (int i = 0; i < QUEUE_BATCH; i++) simple.take();
                    return QUEUE_BATCH;
                };
        }
    }

    record Bytes(Semaphore consumed) implements QueueConsumer<byte[]>, QueueSerializer<byte[]> {
        public void consumeMessage(byte[] item) { consumed.release(); }
        public void stateChanged(CuratorFramework client, ConnectionState state) {}
        public byte[] serialize(byte[] item) { return item; }
        public byte[] deserialize(byte[] bytes) { return bytes; }
    }
}
