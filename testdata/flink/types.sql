-- Every type, in each of its spellings.

CREATE TABLE integers (a TINYINT, b SMALLINT, c INT, d INTEGER, e BIGINT NOT NULL, f BOOLEAN NULL) WITH ('connector' = 'datagen');
--> integers flink.comment = ""
--> integers flink.connector = "datagen"
--> integers flink.schema.0.data-type = "TINYINT"
--> integers flink.schema.0.name = "a"
--> integers flink.schema.1.data-type = "SMALLINT"
--> integers flink.schema.1.name = "b"
--> integers flink.schema.2.data-type = "INT"
--> integers flink.schema.2.name = "c"
--> integers flink.schema.3.data-type = "INT"
--> integers flink.schema.3.name = "d"
--> integers flink.schema.4.data-type = "BIGINT NOT NULL"
--> integers flink.schema.4.name = "e"
--> integers flink.schema.5.data-type = "BOOLEAN"
--> integers flink.schema.5.name = "f"

CREATE TABLE fractions (a FLOAT, b DOUBLE, c DOUBLE PRECISION) WITH ('connector' = 'datagen');
--> fractions flink.comment = ""
--> fractions flink.connector = "datagen"
--> fractions flink.schema.0.data-type = "FLOAT"
--> fractions flink.schema.0.name = "a"
--> fractions flink.schema.1.data-type = "DOUBLE"
--> fractions flink.schema.1.name = "b"
--> fractions flink.schema.2.data-type = "DOUBLE"
--> fractions flink.schema.2.name = "c"

CREATE TABLE decimals (a DECIMAL, b DEC(5), c NUMERIC(7,2), d decimal( 38 , 38 ), e DECIMAL(39, 2)) WITH ('connector' = 'datagen');
--> decimals flink.comment = ""
--> decimals flink.connector = "datagen"
--> decimals flink.schema.0.data-type = "DECIMAL(10, 0)"
--> decimals flink.schema.0.name = "a"
--> decimals flink.schema.1.data-type = "DECIMAL(5, 0)"
--> decimals flink.schema.1.name = "b"
--> decimals flink.schema.2.data-type = "DECIMAL(7, 2)"
--> decimals flink.schema.2.name = "c"
--> decimals flink.schema.3.data-type = "DECIMAL(38, 38)"
--> decimals flink.schema.3.name = "d"
--> decimals flink.schema.4.data-type = "DECIMAL(38, 2)"
--> decimals flink.schema.4.name = "e"

CREATE TABLE strings (a STRING, b VARCHAR, c VARCHAR(20), d CHAR, e CHAR(3)) WITH ('connector' = 'datagen');
--> strings flink.comment = ""
--> strings flink.connector = "datagen"
--> strings flink.schema.0.data-type = "VARCHAR(2147483647)"
--> strings flink.schema.0.name = "a"
--> strings flink.schema.1.data-type = "VARCHAR(2147483647)"
--> strings flink.schema.1.name = "b"
--> strings flink.schema.2.data-type = "VARCHAR(20)"
--> strings flink.schema.2.name = "c"
--> strings flink.schema.3.data-type = "CHAR(1)"
--> strings flink.schema.3.name = "d"
--> strings flink.schema.4.data-type = "CHAR(3)"
--> strings flink.schema.4.name = "e"

CREATE TABLE long_names (a CHARACTER(3), b CHARACTER VARYING(3), c CHAR VARYING, d BINARY VARYING(3)) WITH ('connector' = 'datagen');
--> long_names flink.comment = ""
--> long_names flink.connector = "datagen"
--> long_names flink.schema.0.data-type = "CHAR(3)"
--> long_names flink.schema.0.name = "a"
--> long_names flink.schema.1.data-type = "VARCHAR(3)"
--> long_names flink.schema.1.name = "b"
--> long_names flink.schema.2.data-type = "VARCHAR(2147483647)"
--> long_names flink.schema.2.name = "c"
--> long_names flink.schema.3.data-type = "VARBINARY(3)"
--> long_names flink.schema.3.name = "d"

CREATE TABLE binaries (a BYTES, b VARBINARY, c VARBINARY(8), d BINARY, e BINARY(16)) WITH ('connector' = 'datagen');
--> binaries flink.comment = ""
--> binaries flink.connector = "datagen"
--> binaries flink.schema.0.data-type = "VARBINARY(2147483647)"
--> binaries flink.schema.0.name = "a"
--> binaries flink.schema.1.data-type = "VARBINARY(2147483647)"
--> binaries flink.schema.1.name = "b"
--> binaries flink.schema.2.data-type = "VARBINARY(8)"
--> binaries flink.schema.2.name = "c"
--> binaries flink.schema.3.data-type = "BINARY(1)"
--> binaries flink.schema.3.name = "d"
--> binaries flink.schema.4.data-type = "BINARY(16)"
--> binaries flink.schema.4.name = "e"

CREATE TABLE times (a DATE, b TIME, c TIME(3), d TIME(3) WITHOUT TIME ZONE) WITH ('connector' = 'datagen');
--> times flink.comment = ""
--> times flink.connector = "datagen"
--> times flink.schema.0.data-type = "DATE"
--> times flink.schema.0.name = "a"
--> times flink.schema.1.data-type = "TIME(0)"
--> times flink.schema.1.name = "b"
--> times flink.schema.2.data-type = "TIME(0)"
--> times flink.schema.2.name = "c"
--> times flink.schema.3.data-type = "TIME(0)"
--> times flink.schema.3.name = "d"

CREATE TABLE timestamps (a TIMESTAMP, b TIMESTAMP(0), c TIMESTAMP(9) WITHOUT TIME ZONE, d TIMESTAMP(10)) WITH ('connector' = 'datagen');
--> timestamps flink.comment = ""
--> timestamps flink.connector = "datagen"
--> timestamps flink.schema.0.data-type = "TIMESTAMP(6)"
--> timestamps flink.schema.0.name = "a"
--> timestamps flink.schema.1.data-type = "TIMESTAMP(0)"
--> timestamps flink.schema.1.name = "b"
--> timestamps flink.schema.2.data-type = "TIMESTAMP(9)"
--> timestamps flink.schema.2.name = "c"
--> timestamps flink.schema.3.data-type = "TIMESTAMP(9)"
--> timestamps flink.schema.3.name = "d"

CREATE TABLE instants (a TIMESTAMP_LTZ, b timestamp_ltz(3) NOT NULL, c TIMESTAMP(0) WITH LOCAL TIME ZONE) WITH ('connector' = 'datagen');
--> instants flink.comment = ""
--> instants flink.connector = "datagen"
--> instants flink.schema.0.data-type = "TIMESTAMP(6) WITH LOCAL TIME ZONE"
--> instants flink.schema.0.name = "a"
--> instants flink.schema.1.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL"
--> instants flink.schema.1.name = "b"
--> instants flink.schema.2.data-type = "TIMESTAMP(0) WITH LOCAL TIME ZONE"
--> instants flink.schema.2.name = "c"

CREATE TABLE arrays (a ARRAY<INT>, b INT ARRAY, c INT NOT NULL ARRAY NOT NULL, d ARRAY<ARRAY<STRING>>, e INT ARRAY ARRAY) WITH ('connector' = 'datagen');
--> arrays flink.comment = ""
--> arrays flink.connector = "datagen"
--> arrays flink.schema.0.data-type = "ARRAY<INT>"
--> arrays flink.schema.0.name = "a"
--> arrays flink.schema.1.data-type = "ARRAY<INT>"
--> arrays flink.schema.1.name = "b"
--> arrays flink.schema.2.data-type = "ARRAY<INT NOT NULL> NOT NULL"
--> arrays flink.schema.2.name = "c"
--> arrays flink.schema.3.data-type = "ARRAY<ARRAY<VARCHAR(2147483647)>>"
--> arrays flink.schema.3.name = "d"
--> arrays flink.schema.4.data-type = "ARRAY<ARRAY<INT>>"
--> arrays flink.schema.4.name = "e"

CREATE TABLE multisets (a MULTISET<STRING NOT NULL>, b INT MULTISET) WITH ('connector' = 'datagen');
--> multisets flink.comment = ""
--> multisets flink.connector = "datagen"
--> multisets flink.schema.0.data-type = "MULTISET<VARCHAR(2147483647) NOT NULL>"
--> multisets flink.schema.0.name = "a"
--> multisets flink.schema.1.data-type = "MULTISET<INT>"
--> multisets flink.schema.1.name = "b"

CREATE TABLE maps (a MAP<STRING, INT>, b MAP<INT NOT NULL, MAP<STRING, ARRAY<BYTES>>> NOT NULL) WITH ('connector' = 'datagen');
--> maps flink.comment = ""
--> maps flink.connector = "datagen"
--> maps flink.schema.0.data-type = "MAP<VARCHAR(2147483647), INT>"
--> maps flink.schema.0.name = "a"
--> maps flink.schema.1.data-type = "MAP<INT NOT NULL, MAP<VARCHAR(2147483647), ARRAY<VARBINARY(2147483647)>>> NOT NULL"
--> maps flink.schema.1.name = "b"

CREATE TABLE row_forms (a ROW<x INT, `Y z` STRING>, b ROW(x INT, y DATE), c ROW<`a``b` INT>) WITH ('connector' = 'datagen');
--> row_forms flink.comment = ""
--> row_forms flink.connector = "datagen"
--> row_forms flink.schema.0.data-type = "ROW<`x` INT, `Y z` VARCHAR(2147483647)>"
--> row_forms flink.schema.0.name = "a"
--> row_forms flink.schema.1.data-type = "ROW<`x` INT, `y` DATE>"
--> row_forms flink.schema.1.name = "b"
--> row_forms flink.schema.2.data-type = "ROW<`a``b` INT>"
--> row_forms flink.schema.2.name = "c"

CREATE TABLE row_comments (a ROW<x INT 'the x', y STRING 'the y'>) WITH ('connector' = 'datagen');
--> row_comments flink.comment = ""
--> row_comments flink.connector = "datagen"
--> row_comments flink.schema.0.data-type = "ROW<`x` INT, `y` VARCHAR(2147483647)>"
--> row_comments flink.schema.0.name = "a"

CREATE TABLE nullable_rows (a ROW<x INT NOT NULL, r ROW<y INT NOT NULL> NOT NULL, l ARRAY<INT NOT NULL> NOT NULL>) WITH ('connector' = 'datagen');
--> nullable_rows flink.comment = ""
--> nullable_rows flink.connector = "datagen"
--> nullable_rows flink.schema.0.data-type = "ROW<`x` INT, `r` ROW<`y` INT>, `l` ARRAY<INT NOT NULL>>"
--> nullable_rows flink.schema.0.name = "a"

CREATE TABLE required_rows (a ROW<x INT NOT NULL, r ROW<y INT NOT NULL>> NOT NULL) WITH ('connector' = 'datagen');
--> required_rows flink.comment = ""
--> required_rows flink.connector = "datagen"
--> required_rows flink.schema.0.data-type = "ROW<`x` INT NOT NULL, `r` ROW<`y` INT>> NOT NULL"
--> required_rows flink.schema.0.name = "a"

CREATE TABLE rows_in_arrays (a ARRAY<ROW<x INT NOT NULL>>, b ARRAY<ROW<x INT NOT NULL> NOT NULL>) WITH ('connector' = 'datagen');
--> rows_in_arrays flink.comment = ""
--> rows_in_arrays flink.connector = "datagen"
--> rows_in_arrays flink.schema.0.data-type = "ARRAY<ROW<`x` INT>>"
--> rows_in_arrays flink.schema.0.name = "a"
--> rows_in_arrays flink.schema.1.data-type = "ARRAY<ROW<`x` INT NOT NULL> NOT NULL>"
--> rows_in_arrays flink.schema.1.name = "b"

CREATE TABLE row_key (a ROW<x INT NOT NULL, y INT>, PRIMARY KEY (a) NOT ENFORCED) WITH ('connector' = 'datagen');
--> row_key flink.comment = ""
--> row_key flink.connector = "datagen"
--> row_key flink.schema.0.data-type = "ROW<`x` INT NOT NULL, `y` INT> NOT NULL"
--> row_key flink.schema.0.name = "a"
--> row_key flink.schema.primary-key.columns = "a"
--> row_key flink.schema.primary-key.name = "PK_a"

CREATE TABLE refused (a REAL) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a DATETIME) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a TIMESTAMP WITH TIME ZONE) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INTERVAL DAY) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a VARCHAR(0)) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a DECIMAL(5, 6)) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT(11)) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a ROW<x INT, x INT>) WITH ('connector' = 'datagen');
--> refused
