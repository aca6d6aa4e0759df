import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessLock;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.locks.InterProcessReadWriteLock;
import org.apache.curator.retry.RetryForever;
import org.apache.curator.x.discovery.ServiceDiscovery;
import org.apache.curator.x.discovery.ServiceDiscoveryBuilder;
import org.apache.curator.x.discovery.ServiceInstance;

/** Meets the Go tests with unmodified Curator. Arguments: address, root, folder of counters, increments. */
public class Peer {
    public static void main(String[] args) throws Exception {
        String root = args[1];
        CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], 120_000, 60_000, new RetryForever(100));
        client.start();

        ServiceDiscovery<Void> discovery = ServiceDiscoveryBuilder.builder(Void.class).client(client).basePath(root + "/services").build();
        discovery.start();
        for (ServiceInstance<Void> found : discovery.queryForInstances("shop")) {
            System.out.println("found " + found.getId() + " " + found.buildUriSpec());
        }
        discovery.registerService(ServiceInstance.<Void>builder().name("shop").id("java").address("java.example").port(81).build());

        LeaderLatch latch = new LeaderLatch(client, root + "/boss", "java");
        latch.start();
        System.out.println("leader " + latch.getLeader().getId());

        List<Thread> workers = new ArrayList<>();
        for (int i = 0; i < 2; i++) {
            workers.add(counter(new InterProcessMutex(client, root + "/mutex"), Path.of(args[2], "mutex"), args[3]));
            workers.add(counter(new InterProcessReadWriteLock(client, root + "/writer").writeLock(), Path.of(args[2], "writer"), args[3]));
        }
        workers.forEach(Thread::start);
        latch.await();
        System.out.println("leading");
        System.in.read();
        System.exit(0);
    }

    static Thread counter(InterProcessLock lock, Path file, String increments) {
        return new Thread(() -> {
            try {
                for (int i = 0; i < Integer.parseInt(increments); i++) {
                    lock.acquire();
                    int count = Integer.parseInt(Files.readString(file));
                    Thread.sleep(2);
                    Files.writeString(file, String.valueOf(count + 1));
                    lock.release();
                }
                System.out.println("finished");
            } catch (Exception e) {
                e.printStackTrace();
                System.exit(1);
            }
        });
    }
}
