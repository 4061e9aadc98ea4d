import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import org.apache.hadoop.hive.metastore.api.NotificationEvent;
import org.apache.hadoop.hive.metastore.api.NotificationEventRequest;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.metastore.messaging.EventMessage;
import org.apache.hadoop.hive.metastore.messaging.json.JSONMessageDeserializer;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;

/** Prints each event of a type that this Hive knows, with all that its message's getters give. Usage: HOST PORT */
public class ReadEvents {
  public static void main(String[] arguments) throws Exception {
    TSocket socket = new TSocket(arguments[0], Integer.parseInt(arguments[1]));
    socket.open();
    ThriftHiveMetastore.Client client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
    for (NotificationEvent event : client.get_next_notification(new NotificationEventRequest(0)).getEvents()) {
      String type = event.getEventType();
      if (Arrays.stream(EventMessage.EventType.values()).noneMatch(known -> known.name().equals(type))) {
        continue;
      }
      EventMessage message = new JSONMessageDeserializer().getEventMessage(type, event.getMessage());
      StringBuilder line = new StringBuilder("event " + type + " in " + message.getDB());
      for (Method getter : message.getClass().getSuperclass().getDeclaredMethods()) {
        if (Modifier.isAbstract(getter.getModifiers()) && getter.getParameterCount() == 0) {
          Object value = getter.invoke(message);
          if (value instanceof Iterable) {
            ((Iterable<?>) value).forEach(item -> line.append(" ").append(item));
          } else {
            line.append(" ").append(value);
          }
        }
      }
      System.out.println(line.toString().replace('\n', ' '));
    }
  }
}
