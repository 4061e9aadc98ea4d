import com.facebook.fb303.FacebookService;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.thrift.TBase;
import org.apache.thrift.TEnum;
import org.apache.thrift.TFieldIdEnum;
import org.apache.thrift.TFieldRequirementType;
import org.apache.thrift.TUnion;
import org.apache.thrift.meta_data.FieldMetaData;

/** Prints what a Hive jar says of its interface: a line for each struct, field and enum value. */
public class InterfaceFacts {
  private static final Set<Class<?>> SEEN = new HashSet<>();

  public static void main(String[] arguments) throws Exception {
    for (Class<?> service : Arrays.asList(ThriftHiveMetastore.class, FacebookService.class)) {
      for (Class<?> member : service.getClasses()) {
        describe(member);
      }
    }
  }

  /** Gives a type's Java name, and prints the facts on it and on all that it holds. */
  private static String describe(Type type) {
    if (type instanceof ParameterizedType) {
      ParameterizedType container = (ParameterizedType) type;
      return describe(container.getRawType())
          + Arrays.stream(container.getActualTypeArguments())
              .map(InterfaceFacts::describe)
              .collect(Collectors.joining(",", "<", ">"));
    }
    Class<?> named = (Class<?>) type;
    if (SEEN.add(named)) {
      try {
        printFacts(named);
      } catch (ReflectiveOperationException cause) {
        throw new IllegalStateException(cause);
      }
    }
    return named.getSimpleName();
  }

  private static void printFacts(Class<?> type) throws ReflectiveOperationException {
    String name = type.getSimpleName();
    if (TEnum.class.isAssignableFrom(type)) {
      for (Object value : type.getEnumConstants()) {
        System.out.println("value " + name + " " + value + " " + ((TEnum) value).getValue());
      }
    } else if (TBase.class.isAssignableFrom(type)) {
      System.out.println("struct " + name);
      for (Map.Entry<?, ?> entry : ((Map<?, ?>) type.getField("metaDataMap").get(null)).entrySet()) {
        FieldMetaData facts = (FieldMetaData) entry.getValue();
        String field = facts.fieldName;
        String getter = "get" + Character.toUpperCase(field.charAt(0)) + field.substring(1);
        Type held = TUnion.class.isAssignableFrom(type)
            ? type.getMethod(getter).getGenericReturnType()
            : type.getDeclaredField(field).getGenericType();
        int id = ((TFieldIdEnum) entry.getKey()).getThriftFieldId();
        boolean required = facts.requirementType == TFieldRequirementType.REQUIRED;
        System.out.println("field " + name + " " + id + " " + describe(held) + " " + required);
      }
    }
  }
}
