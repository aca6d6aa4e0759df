import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.RetryOneTime;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.Watcher;

/**
 * Follows one config file with Curator alone, and prints it after each change.
 *
 * <pre>java -cp JARS Reader.java zk1:2181 /configcenter/apps/prod/kafka/cfg_node/server.properties 7</pre>
 *
 * If the app has a key, pass it in CONFIGCENTER_APP_KEY.
 */
public class Reader {
    private static final byte[] CONTROL = {0, 'c', 'f', 'g'};

    /** Returns the server's file, or null while there is nothing for it. */
    static byte[] read(CuratorFramework zk, String node, String serverId, Watcher watcher) throws Exception {
        for (String path : List.of(node + "/" + serverId, node)) {
            if (zk.checkExists().usingWatcher(watcher).forPath(path) != null) {
                byte[] data = zk.getData().forPath(path);
                data = data == null ? new byte[0] : data;
                return Arrays.equals(Arrays.copyOf(data, CONTROL.length), CONTROL) ? null : data;
            }
        }
        return null;
    }

    public static void main(String[] args) throws Exception {
        var builder = CuratorFrameworkFactory.builder().connectString(args[0]).retryPolicy(new RetryOneTime(1000));
        String key = System.getenv().getOrDefault("CONFIGCENTER_APP_KEY", "");
        if (!key.isEmpty()) {
            builder.authorization("digest", ("app:" + key).getBytes(StandardCharsets.UTF_8));
        }
        CuratorFramework zk = builder.build();
        Semaphore changed = new Semaphore(0);
        Watcher watcher = event -> changed.release();
        // Watches do not outlive a session, so each new connection reads again.
        zk.getConnectionStateListenable().addListener((client, state) -> changed.release());
        zk.start();

        byte[] current = null;
        while (true) {
            changed.acquire();
            changed.drainPermits();
            try {
                byte[] content = read(zk, args[1], args[2], watcher);
                if (content != null && !Arrays.equals(content, current)) {
                    current = content;
                    System.out.write(content);
                    System.out.println();
                }
            } catch (KeeperException.NoNodeException | KeeperException.ConnectionLossException
                    | KeeperException.SessionExpiredException e) {
                // The watcher or the listener says when to try again.
            }
        }
    }
}
