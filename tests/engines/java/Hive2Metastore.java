import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore.HMSHandler;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive 2.3's metastore on an empty database, kept to loopback as in HiveMetastore. */
public class Hive2Metastore {
  public static void main(String[] arguments) throws Exception {
    HiveConf conf = new HiveConf();
    IHMSHandler handler = RetryingHMSHandler.getProxy(conf, new HMSHandler("reference", conf, false), false);
    int port = Integer.parseInt(arguments[0]);
    TServerSocket socket = new TServerSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    TThreadPoolServer.Args server = new TThreadPoolServer.Args(socket);
    server.processor(new TUGIBasedProcessor<>(handler));
    server.transportFactory(new TUGIContainingTransport.Factory());
    new TThreadPoolServer(server).serve();
  }
}
