-- Computed columns and watermarks.

CREATE TABLE refs (
  a INT NOT NULL, b ROW<x TIMESTAMP(3)>, c MAP<STRING, INT>, d ARRAY<INT NOT NULL>,
  p AS (a),
  q AS b.x,
  r AS c['k'],
  s AS d[1]
) WITH ('connector' = 'datagen');
--> refs flink.comment = ""
--> refs flink.connector = "datagen"
--> refs flink.schema.0.data-type = "INT NOT NULL"
--> refs flink.schema.0.name = "a"
--> refs flink.schema.1.data-type = "ROW<`x` TIMESTAMP(3)>"
--> refs flink.schema.1.name = "b"
--> refs flink.schema.2.data-type = "MAP<VARCHAR(2147483647), INT>"
--> refs flink.schema.2.name = "c"
--> refs flink.schema.3.data-type = "ARRAY<INT NOT NULL>"
--> refs flink.schema.3.name = "d"
--> refs flink.schema.4.data-type = "INT NOT NULL"
--> refs flink.schema.4.expr = "`a`"
--> refs flink.schema.4.name = "p"
--> refs flink.schema.5.data-type = "TIMESTAMP(3)"
--> refs flink.schema.5.expr = "`b`.`x`"
--> refs flink.schema.5.name = "q"
--> refs flink.schema.6.data-type = "INT"
--> refs flink.schema.6.expr = "`c`['k']"
--> refs flink.schema.6.name = "r"
--> refs flink.schema.7.data-type = "INT"
--> refs flink.schema.7.expr = "`d`[1]"
--> refs flink.schema.7.name = "s"

CREATE TABLE clocks (
  a INT,
  p AS proctime(),
  q AS NOW(),
  r AS current_timestamp,
  s AS LOCALTIMESTAMP,
  t AS CURRENT_DATE,
  u AS CURRENT_ROW_TIMESTAMP()
) WITH ('connector' = 'datagen');
--> clocks flink.comment = ""
--> clocks flink.connector = "datagen"
--> clocks flink.schema.0.data-type = "INT"
--> clocks flink.schema.0.name = "a"
--> clocks flink.schema.1.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL"
--> clocks flink.schema.1.expr = "PROCTIME()"
--> clocks flink.schema.1.name = "p"
--> clocks flink.schema.2.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL"
--> clocks flink.schema.2.expr = "NOW()"
--> clocks flink.schema.2.name = "q"
--> clocks flink.schema.3.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL"
--> clocks flink.schema.3.expr = "CURRENT_TIMESTAMP"
--> clocks flink.schema.3.name = "r"
--> clocks flink.schema.4.data-type = "TIMESTAMP(3) NOT NULL"
--> clocks flink.schema.4.expr = "LOCALTIMESTAMP"
--> clocks flink.schema.4.name = "s"
--> clocks flink.schema.5.data-type = "DATE NOT NULL"
--> clocks flink.schema.5.expr = "CURRENT_DATE"
--> clocks flink.schema.5.name = "t"
--> clocks flink.schema.6.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL"
--> clocks flink.schema.6.expr = "CURRENT_ROW_TIMESTAMP()"
--> clocks flink.schema.6.name = "u"

CREATE TABLE epochs (
  ms BIGINT,
  p AS TO_TIMESTAMP_LTZ(ms, 3),
  q AS to_timestamp(from_unixtime(ms/1000,'yyyy-MM-dd HH:mm:ss')),
  WATERMARK FOR p AS p - INTERVAL '5' SECOND
) WITH ('connector' = 'datagen');
--> epochs flink.comment = ""
--> epochs flink.connector = "datagen"
--> epochs flink.schema.0.data-type = "BIGINT"
--> epochs flink.schema.0.name = "ms"
--> epochs flink.schema.1.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE"
--> epochs flink.schema.1.expr = "TO_TIMESTAMP_LTZ(`ms`, 3)"
--> epochs flink.schema.1.name = "p"
--> epochs flink.schema.2.data-type = "TIMESTAMP(3)"
--> epochs flink.schema.2.expr = "TO_TIMESTAMP(FROM_UNIXTIME(`ms` / 1000, 'yyyy-MM-dd HH:mm:ss'))"
--> epochs flink.schema.2.name = "q"
--> epochs flink.schema.watermark.0.rowtime = "p"
--> epochs flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE"
--> epochs flink.schema.watermark.0.strategy.expr = "`p` - INTERVAL '5' SECOND"

CREATE TABLE formats (
  a STRING NOT NULL, b TIMESTAMP(3),
  p AS TO_DATE(a),
  q AS UNIX_TIMESTAMP(a),
  r AS DATE_FORMAT(b, 'yyyyMMdd'),
  s AS CONVERT_TZ(a, 'UTC', 'Asia/Shanghai')
) WITH ('connector' = 'datagen');
--> formats flink.comment = ""
--> formats flink.connector = "datagen"
--> formats flink.schema.0.data-type = "VARCHAR(2147483647) NOT NULL"
--> formats flink.schema.0.name = "a"
--> formats flink.schema.1.data-type = "TIMESTAMP(3)"
--> formats flink.schema.1.name = "b"
--> formats flink.schema.2.data-type = "DATE"
--> formats flink.schema.2.expr = "TO_DATE(`a`)"
--> formats flink.schema.2.name = "p"
--> formats flink.schema.3.data-type = "BIGINT NOT NULL"
--> formats flink.schema.3.expr = "UNIX_TIMESTAMP(`a`)"
--> formats flink.schema.3.name = "q"
--> formats flink.schema.4.data-type = "VARCHAR(2147483647)"
--> formats flink.schema.4.expr = "DATE_FORMAT(`b`, 'yyyyMMdd')"
--> formats flink.schema.4.name = "r"
--> formats flink.schema.5.data-type = "VARCHAR(2147483647)"
--> formats flink.schema.5.expr = "CONVERT_TZ(`a`, 'UTC', 'Asia/Shanghai')"
--> formats flink.schema.5.name = "s"

CREATE TABLE calendar (
  a TIMESTAMP(3) NOT NULL, b DATE,
  p AS timestampadd(hour, 8, a),
  q AS TIMESTAMPADD(DAY, 1, b),
  r AS TIMESTAMPDIFF(SECOND, a, a),
  s AS EXTRACT(DAY FROM b),
  t AS year(a),
  u AS FLOOR(a TO HOUR)
) WITH ('connector' = 'datagen');
--> calendar flink.comment = ""
--> calendar flink.connector = "datagen"
--> calendar flink.schema.0.data-type = "TIMESTAMP(3) NOT NULL"
--> calendar flink.schema.0.name = "a"
--> calendar flink.schema.1.data-type = "DATE"
--> calendar flink.schema.1.name = "b"
--> calendar flink.schema.2.data-type = "TIMESTAMP(3) NOT NULL"
--> calendar flink.schema.2.expr = "TIMESTAMPADD(HOUR, 8, `a`)"
--> calendar flink.schema.2.name = "p"
--> calendar flink.schema.3.data-type = "DATE"
--> calendar flink.schema.3.expr = "TIMESTAMPADD(DAY, 1, `b`)"
--> calendar flink.schema.3.name = "q"
--> calendar flink.schema.4.data-type = "INT NOT NULL"
--> calendar flink.schema.4.expr = "TIMESTAMPDIFF(SECOND, `a`, `a`)"
--> calendar flink.schema.4.name = "r"
--> calendar flink.schema.5.data-type = "BIGINT"
--> calendar flink.schema.5.expr = "EXTRACT(DAY FROM `b`)"
--> calendar flink.schema.5.name = "s"
--> calendar flink.schema.6.data-type = "BIGINT NOT NULL"
--> calendar flink.schema.6.expr = "EXTRACT(YEAR FROM `a`)"
--> calendar flink.schema.6.name = "t"
--> calendar flink.schema.7.data-type = "TIMESTAMP(3) NOT NULL"
--> calendar flink.schema.7.expr = "FLOOR(`a` TO HOUR)"
--> calendar flink.schema.7.name = "u"

CREATE TABLE intervals (
  a TIMESTAMP(6), b DATE NOT NULL, n INT,
  p AS a + interval '5' seconds,
  q AS INTERVAL '1 02' DAY TO HOUR + a,
  r AS b - INTERVAL '100' DAY(3),
  s AS b + n * INTERVAL '1' MONTH,
  t AS a - INTERVAL '0.001' SECOND
) WITH ('connector' = 'datagen');
--> intervals flink.comment = ""
--> intervals flink.connector = "datagen"
--> intervals flink.schema.0.data-type = "TIMESTAMP(6)"
--> intervals flink.schema.0.name = "a"
--> intervals flink.schema.1.data-type = "DATE NOT NULL"
--> intervals flink.schema.1.name = "b"
--> intervals flink.schema.2.data-type = "INT"
--> intervals flink.schema.2.name = "n"
--> intervals flink.schema.3.data-type = "TIMESTAMP(6)"
--> intervals flink.schema.3.expr = "`a` + INTERVAL '5' SECOND"
--> intervals flink.schema.3.name = "p"
--> intervals flink.schema.4.data-type = "TIMESTAMP(6)"
--> intervals flink.schema.4.expr = "INTERVAL '1 02' DAY TO HOUR + `a`"
--> intervals flink.schema.4.name = "q"
--> intervals flink.schema.5.data-type = "DATE NOT NULL"
--> intervals flink.schema.5.expr = "`b` - INTERVAL '100' DAY(3)"
--> intervals flink.schema.5.name = "r"
--> intervals flink.schema.6.data-type = "DATE"
--> intervals flink.schema.6.expr = "`b` + `n` * INTERVAL '1' MONTH"
--> intervals flink.schema.6.name = "s"
--> intervals flink.schema.7.data-type = "TIMESTAMP(6)"
--> intervals flink.schema.7.expr = "`a` - INTERVAL '0.001' SECOND"
--> intervals flink.schema.7.name = "t"

CREATE TABLE casts (
  a STRING, b INT NOT NULL,
  p AS cast(a as int),
  q AS CAST(b AS STRING),
  r AS CAST(b AS VARCHAR),
  s AS TRY_CAST(b AS DEC(5)),
  t AS CAST(a AS TIMESTAMP_LTZ(3)),
  u AS CAST(a AS TIMESTAMP),
  v AS CAST(NULL AS DOUBLE PRECISION)
) WITH ('connector' = 'datagen');
--> casts flink.comment = ""
--> casts flink.connector = "datagen"
--> casts flink.schema.0.data-type = "VARCHAR(2147483647)"
--> casts flink.schema.0.name = "a"
--> casts flink.schema.1.data-type = "INT NOT NULL"
--> casts flink.schema.1.name = "b"
--> casts flink.schema.2.data-type = "INT"
--> casts flink.schema.2.expr = "CAST(`a` AS INTEGER)"
--> casts flink.schema.2.name = "p"
--> casts flink.schema.3.data-type = "VARCHAR(2147483647) NOT NULL"
--> casts flink.schema.3.expr = "CAST(`b` AS STRING)"
--> casts flink.schema.3.name = "q"
--> casts flink.schema.4.data-type = "VARCHAR(2147483647) NOT NULL"
--> casts flink.schema.4.expr = "CAST(`b` AS VARCHAR)"
--> casts flink.schema.4.name = "r"
--> casts flink.schema.5.data-type = "DECIMAL(5, 0)"
--> casts flink.schema.5.expr = "TRY_CAST(`b` AS DECIMAL(5))"
--> casts flink.schema.5.name = "s"
--> casts flink.schema.6.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE"
--> casts flink.schema.6.expr = "CAST(`a` AS TIMESTAMP_LTZ(3))"
--> casts flink.schema.6.name = "t"
--> casts flink.schema.7.data-type = "TIMESTAMP(6)"
--> casts flink.schema.7.expr = "CAST(`a` AS TIMESTAMP)"
--> casts flink.schema.7.name = "u"
--> casts flink.schema.8.data-type = "DOUBLE"
--> casts flink.schema.8.expr = "CAST(NULL AS DOUBLE)"
--> casts flink.schema.8.name = "v"

CREATE TABLE nested_casts (
  a ARRAY<INT>, b ROW<x INT, y INT>,
  p AS CAST(a AS ARRAY<BIGINT>),
  q AS CAST(b AS ROW<m BIGINT, n STRING>)
) WITH ('connector' = 'datagen');
--> nested_casts flink.comment = ""
--> nested_casts flink.connector = "datagen"
--> nested_casts flink.schema.0.data-type = "ARRAY<INT>"
--> nested_casts flink.schema.0.name = "a"
--> nested_casts flink.schema.1.data-type = "ROW<`x` INT, `y` INT>"
--> nested_casts flink.schema.1.name = "b"
--> nested_casts flink.schema.2.data-type = "ARRAY<BIGINT>"
--> nested_casts flink.schema.2.expr = "CAST(`a` AS ARRAY< BIGINT >)"
--> nested_casts flink.schema.2.name = "p"
--> nested_casts flink.schema.3.data-type = "ROW<`m` BIGINT, `n` VARCHAR(2147483647)>"
--> nested_casts flink.schema.3.expr = "CAST(`b` AS ROW< `m` BIGINT, `n` STRING >)"
--> nested_casts flink.schema.3.name = "q"

CREATE TABLE integers (
  a INT, b BIGINT NOT NULL, c SMALLINT NOT NULL,
  p AS a+1,
  q AS b*c,
  r AS -c,
  s AS (a+1)*2,
  t AS a-(b-1),
  u AS b%7,
  v AS MOD(b, 16)
) WITH ('connector' = 'datagen');
--> integers flink.comment = ""
--> integers flink.connector = "datagen"
--> integers flink.schema.0.data-type = "INT"
--> integers flink.schema.0.name = "a"
--> integers flink.schema.1.data-type = "BIGINT NOT NULL"
--> integers flink.schema.1.name = "b"
--> integers flink.schema.2.data-type = "SMALLINT NOT NULL"
--> integers flink.schema.2.name = "c"
--> integers flink.schema.3.data-type = "INT"
--> integers flink.schema.3.expr = "`a` + 1"
--> integers flink.schema.3.name = "p"
--> integers flink.schema.4.data-type = "BIGINT NOT NULL"
--> integers flink.schema.4.expr = "`b` * `c`"
--> integers flink.schema.4.name = "q"
--> integers flink.schema.5.data-type = "SMALLINT NOT NULL"
--> integers flink.schema.5.expr = "- `c`"
--> integers flink.schema.5.name = "r"
--> integers flink.schema.6.data-type = "INT"
--> integers flink.schema.6.expr = "(`a` + 1) * 2"
--> integers flink.schema.6.name = "s"
--> integers flink.schema.7.data-type = "BIGINT"
--> integers flink.schema.7.expr = "`a` - (`b` - 1)"
--> integers flink.schema.7.name = "t"
--> integers flink.schema.8.data-type = "INT NOT NULL"
--> integers flink.schema.8.expr = "`b` % 7"
--> integers flink.schema.8.name = "u"
--> integers flink.schema.9.data-type = "INT NOT NULL"
--> integers flink.schema.9.expr = "MOD(`b`, 16)"
--> integers flink.schema.9.name = "v"

CREATE TABLE fractions (
  price DECIMAL(10, 2), quantity INT, rate DOUBLE,
  p AS price * quantity,
  q AS price / 3,
  r AS price + 0.5,
  s AS price * rate,
  t AS ABS(price)
) WITH ('connector' = 'datagen');
--> fractions flink.comment = ""
--> fractions flink.connector = "datagen"
--> fractions flink.schema.0.data-type = "DECIMAL(10, 2)"
--> fractions flink.schema.0.name = "price"
--> fractions flink.schema.1.data-type = "INT"
--> fractions flink.schema.1.name = "quantity"
--> fractions flink.schema.2.data-type = "DOUBLE"
--> fractions flink.schema.2.name = "rate"
--> fractions flink.schema.3.data-type = "DECIMAL(21, 2)"
--> fractions flink.schema.3.expr = "`price` * `quantity`"
--> fractions flink.schema.3.name = "p"
--> fractions flink.schema.4.data-type = "DECIMAL(21, 13)"
--> fractions flink.schema.4.expr = "`price` / 3"
--> fractions flink.schema.4.name = "q"
--> fractions flink.schema.5.data-type = "DECIMAL(11, 2)"
--> fractions flink.schema.5.expr = "`price` + 0.5"
--> fractions flink.schema.5.name = "r"
--> fractions flink.schema.6.data-type = "DOUBLE"
--> fractions flink.schema.6.expr = "`price` * `rate`"
--> fractions flink.schema.6.name = "s"
--> fractions flink.schema.7.data-type = "DECIMAL(10, 2)"
--> fractions flink.schema.7.expr = "ABS(`price`)"
--> fractions flink.schema.7.name = "t"

CREATE TABLE literals (
  a INT,
  p AS 007,
  q AS 3000000000,
  r AS -1.50,
  s AS 1e3,
  t AS 'it''s',
  u AS '中',
  v AS true,
  w AS TIMESTAMP '2026-03-01 10:00:00.12'
) WITH ('connector' = 'datagen');
--> literals flink.comment = ""
--> literals flink.connector = "datagen"
--> literals flink.schema.0.data-type = "INT"
--> literals flink.schema.0.name = "a"
--> literals flink.schema.1.data-type = "INT NOT NULL"
--> literals flink.schema.1.expr = "7"
--> literals flink.schema.1.name = "p"
--> literals flink.schema.2.data-type = "BIGINT NOT NULL"
--> literals flink.schema.2.expr = "3000000000"
--> literals flink.schema.2.name = "q"
--> literals flink.schema.3.data-type = "DECIMAL(3, 2) NOT NULL"
--> literals flink.schema.3.expr = "-1.50"
--> literals flink.schema.3.name = "r"
--> literals flink.schema.4.data-type = "DOUBLE NOT NULL"
--> literals flink.schema.4.expr = "1E3"
--> literals flink.schema.4.name = "s"
--> literals flink.schema.5.data-type = "CHAR(4) NOT NULL"
--> literals flink.schema.5.expr = "'it''s'"
--> literals flink.schema.5.name = "t"
--> literals flink.schema.6.data-type = "CHAR(1) NOT NULL"
--> literals flink.schema.6.expr = "_UTF16'中'"
--> literals flink.schema.6.name = "u"
--> literals flink.schema.7.data-type = "BOOLEAN NOT NULL"
--> literals flink.schema.7.expr = "TRUE"
--> literals flink.schema.7.name = "v"
--> literals flink.schema.8.data-type = "TIMESTAMP(2) NOT NULL"
--> literals flink.schema.8.expr = "TIMESTAMP '2026-03-01 10:00:00.12'"
--> literals flink.schema.8.name = "w"

CREATE TABLE strings (
  a STRING, b VARCHAR(5) NOT NULL,
  p AS a||'x',
  q AS concat(b,'-',b),
  r AS UPPER(b),
  s AS trim(a),
  t AS SUBSTRING(a FROM 1 FOR 2),
  u AS MD5(a),
  v AS POSITION('x' IN a)
) WITH ('connector' = 'datagen');
--> strings flink.comment = ""
--> strings flink.connector = "datagen"
--> strings flink.schema.0.data-type = "VARCHAR(2147483647)"
--> strings flink.schema.0.name = "a"
--> strings flink.schema.1.data-type = "VARCHAR(5) NOT NULL"
--> strings flink.schema.1.name = "b"
--> strings flink.schema.2.data-type = "VARCHAR(2147483647)"
--> strings flink.schema.2.expr = "`a` || 'x'"
--> strings flink.schema.2.name = "p"
--> strings flink.schema.3.data-type = "VARCHAR(2147483647) NOT NULL"
--> strings flink.schema.3.expr = "CONCAT(`b`, '-', `b`)"
--> strings flink.schema.3.name = "q"
--> strings flink.schema.4.data-type = "VARCHAR(5) NOT NULL"
--> strings flink.schema.4.expr = "UPPER(`b`)"
--> strings flink.schema.4.name = "r"
--> strings flink.schema.5.data-type = "VARCHAR(2147483647)"
--> strings flink.schema.5.expr = "TRIM(BOTH ' ' FROM `a`)"
--> strings flink.schema.5.name = "s"
--> strings flink.schema.6.data-type = "VARCHAR(2147483647)"
--> strings flink.schema.6.expr = "SUBSTRING(`a`, 1, 2)"
--> strings flink.schema.6.name = "t"
--> strings flink.schema.7.data-type = "CHAR(32)"
--> strings flink.schema.7.expr = "MD5(`a`)"
--> strings flink.schema.7.name = "u"
--> strings flink.schema.8.data-type = "INT"
--> strings flink.schema.8.expr = "POSITION('x' IN `a`)"
--> strings flink.schema.8.name = "v"

CREATE TABLE conditions (
  a INT, b STRING NOT NULL,
  p AS a>1 and not(a=5 or a<>7),
  q AS a is not null,
  r AS a between 1 and 2,
  s AS b not in ('x','y'),
  t AS b like 'x%'
) WITH ('connector' = 'datagen');
--> conditions flink.comment = ""
--> conditions flink.connector = "datagen"
--> conditions flink.schema.0.data-type = "INT"
--> conditions flink.schema.0.name = "a"
--> conditions flink.schema.1.data-type = "VARCHAR(2147483647) NOT NULL"
--> conditions flink.schema.1.name = "b"
--> conditions flink.schema.2.data-type = "BOOLEAN"
--> conditions flink.schema.2.expr = "`a` > 1 AND NOT (`a` = 5 OR `a` <> 7)"
--> conditions flink.schema.2.name = "p"
--> conditions flink.schema.3.data-type = "BOOLEAN NOT NULL"
--> conditions flink.schema.3.expr = "`a` IS NOT NULL"
--> conditions flink.schema.3.name = "q"
--> conditions flink.schema.4.data-type = "BOOLEAN"
--> conditions flink.schema.4.expr = "`a` BETWEEN ASYMMETRIC 1 AND 2"
--> conditions flink.schema.4.name = "r"
--> conditions flink.schema.5.data-type = "BOOLEAN NOT NULL"
--> conditions flink.schema.5.expr = "`b` NOT IN ('x', 'y')"
--> conditions flink.schema.5.name = "s"
--> conditions flink.schema.6.data-type = "BOOLEAN NOT NULL"
--> conditions flink.schema.6.expr = "`b` LIKE 'x%'"
--> conditions flink.schema.6.name = "t"

CREATE TABLE choices (
  a INT, b STRING,
  p AS case when a>1 then 'x' else 'yy' end,
  q AS CASE a WHEN 1 THEN b END,
  r AS COALESCE(a, 0),
  s AS IFNULL(b, '')
) WITH ('connector' = 'datagen');
--> choices flink.comment = ""
--> choices flink.connector = "datagen"
--> choices flink.schema.0.data-type = "INT"
--> choices flink.schema.0.name = "a"
--> choices flink.schema.1.data-type = "VARCHAR(2147483647)"
--> choices flink.schema.1.name = "b"
--> choices flink.schema.2.data-type = "VARCHAR(2) NOT NULL"
--> choices flink.schema.2.expr = "CASE WHEN `a` > 1 THEN 'x' ELSE 'yy' END"
--> choices flink.schema.2.name = "p"
--> choices flink.schema.3.data-type = "VARCHAR(2147483647)"
--> choices flink.schema.3.expr = "CASE WHEN `a` = 1 THEN `b` ELSE NULL END"
--> choices flink.schema.3.name = "q"
--> choices flink.schema.4.data-type = "INT NOT NULL"
--> choices flink.schema.4.expr = "COALESCE(`a`, 0)"
--> choices flink.schema.4.name = "r"
--> choices flink.schema.5.data-type = "VARCHAR(2147483647) NOT NULL"
--> choices flink.schema.5.expr = "`IFNULL`(`b`, '')"
--> choices flink.schema.5.name = "s"

CREATE TABLE json (
  a STRING,
  p AS JSON_VALUE(a, '$.id'),
  q AS JSON_VALUE(a, '$.n' RETURNING INT DEFAULT 0 ON EMPTY)
) WITH ('connector' = 'datagen');
--> json flink.comment = ""
--> json flink.connector = "datagen"
--> json flink.schema.0.data-type = "VARCHAR(2147483647)"
--> json flink.schema.0.name = "a"
--> json flink.schema.1.data-type = "VARCHAR(2147483647)"
--> json flink.schema.1.expr = "JSON_VALUE(`a`, '$.id')"
--> json flink.schema.1.name = "p"
--> json flink.schema.2.data-type = "INT"
--> json flink.schema.2.expr = "JSON_VALUE(`a`, '$.n' RETURNING INTEGER DEFAULT 0 ON EMPTY)"
--> json flink.schema.2.name = "q"

CREATE TABLE planner_types (
  a DECIMAL(10, 2), b INT,
  p AS ROUND(a, 1),
  q AS IF(b > 0, 1, 2),
  r AS ARRAY[b, 1],
  s AS CAST(ROUND(a, 1) AS DOUBLE)
) WITH ('connector' = 'datagen');
--> planner_types flink.comment = ""
--> planner_types flink.connector = "datagen"
--> planner_types flink.schema.0.data-type = "DECIMAL(10, 2)"
--> planner_types flink.schema.0.name = "a"
--> planner_types flink.schema.1.data-type = "INT"
--> planner_types flink.schema.1.name = "b"
-- flink> planner_types flink.schema.2.data-type = "DECIMAL(10, 1)"
--> planner_types flink.schema.2.expr = "ROUND(`a`, 1)"
--> planner_types flink.schema.2.name = "p"
-- flink> planner_types flink.schema.3.data-type = "INT"
--> planner_types flink.schema.3.expr = "IF(`b` > 0, 1, 2)"
--> planner_types flink.schema.3.name = "q"
-- flink> planner_types flink.schema.4.data-type = "ARRAY<INT> NOT NULL"
-- flink> planner_types flink.schema.4.expr = "ARRAY[`b`, CAST(CAST(1 AS INTEGER) AS INTEGER)]"
--> planner_types flink.schema.4.name = "r"
--> planner_types flink.schema.5.data-type = "DOUBLE"
--> planner_types flink.schema.5.expr = "CAST(ROUND(`a`, 1) AS DOUBLE)"
--> planner_types flink.schema.5.name = "s"
-- skep> planner_types flink.schema.4.expr = "ARRAY[`b`, 1]"

CREATE TABLE planner_rewrites (
  a INT,
  p AS NULLIF(a, 0),
  q AS CASE a + 1 WHEN 1 THEN 2 ELSE 3 END
) WITH ('connector' = 'datagen');
--> planner_rewrites flink.comment = ""
--> planner_rewrites flink.connector = "datagen"
--> planner_rewrites flink.schema.0.data-type = "INT"
--> planner_rewrites flink.schema.0.name = "a"
-- flink> planner_rewrites flink.schema.1.data-type = "INT"
-- flink> planner_rewrites flink.schema.1.expr = "CASE WHEN `a` = 0 THEN NULL ELSE `a` END"
--> planner_rewrites flink.schema.1.name = "p"
--> planner_rewrites flink.schema.2.data-type = "INT NOT NULL"
-- flink> planner_rewrites flink.schema.2.expr = "CASE WHEN `a` + 1 = 1 THEN 2 ELSE 3 END"
--> planner_rewrites flink.schema.2.name = "q"
-- skep> planner_rewrites flink.schema.1.expr = "NULLIF(`a`, 0)"
-- skep> planner_rewrites flink.schema.2.expr = "CASE `a` + 1 WHEN 1 THEN 2 ELSE 3 END"

CREATE TABLE from_metadata (a INT, stamp TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', d AS CAST(stamp AS DATE))
WITH ('connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = '127.0.0.1:9', 'properties.group.id' = 'g', 'format' = 'json');
--> from_metadata flink.comment = ""
--> from_metadata flink.connector = "kafka"
--> from_metadata flink.format = "json"
--> from_metadata flink.properties.bootstrap.servers = "127.0.0.1:9"
--> from_metadata flink.properties.group.id = "g"
--> from_metadata flink.schema.0.data-type = "INT"
--> from_metadata flink.schema.0.name = "a"
--> from_metadata flink.schema.1.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE"
--> from_metadata flink.schema.1.metadata = "timestamp"
--> from_metadata flink.schema.1.name = "stamp"
--> from_metadata flink.schema.1.virtual = "false"
--> from_metadata flink.schema.2.data-type = "DATE"
--> from_metadata flink.schema.2.expr = "CAST(`stamp` AS DATE)"
--> from_metadata flink.schema.2.name = "d"
--> from_metadata flink.topic = "t"

CREATE TABLE reads_ahead (b AS a + 1 COMMENT 'next', a INT) WITH ('connector' = 'datagen');
--> reads_ahead flink.comment = ""
--> reads_ahead flink.connector = "datagen"
--> reads_ahead flink.schema.0.comment = "next"
--> reads_ahead flink.schema.0.data-type = "INT"
--> reads_ahead flink.schema.0.expr = "`a` + 1"
--> reads_ahead flink.schema.0.name = "b"
--> reads_ahead flink.schema.1.data-type = "INT"
--> reads_ahead flink.schema.1.name = "a"

CREATE TABLE ascending (WATERMARK FOR ts AS ts, ts TIMESTAMP(0) NOT NULL) WITH ('connector' = 'datagen');
--> ascending flink.comment = ""
--> ascending flink.connector = "datagen"
--> ascending flink.schema.0.data-type = "TIMESTAMP(0) NOT NULL"
--> ascending flink.schema.0.name = "ts"
--> ascending flink.schema.watermark.0.rowtime = "ts"
--> ascending flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(0) NOT NULL"
--> ascending flink.schema.watermark.0.strategy.expr = "`ts`"

CREATE TABLE source_marks (ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS SOURCE_WATERMARK()) WITH ('connector' = 'datagen');
--> source_marks flink.comment = ""
--> source_marks flink.connector = "datagen"
--> source_marks flink.schema.0.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE"
--> source_marks flink.schema.0.name = "ts"
--> source_marks flink.schema.watermark.0.rowtime = "ts"
--> source_marks flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3) WITH LOCAL TIME ZONE"
--> source_marks flink.schema.watermark.0.strategy.expr = "`SOURCE_WATERMARK`()"

CREATE TABLE nested_time (r ROW<ts TIMESTAMP(3)>, ts AS r.ts, WATERMARK FOR ts AS TIMESTAMPADD(MINUTE, -1, ts)) WITH ('connector' = 'datagen');
--> nested_time flink.comment = ""
--> nested_time flink.connector = "datagen"
--> nested_time flink.schema.0.data-type = "ROW<`ts` TIMESTAMP(3)>"
--> nested_time flink.schema.0.name = "r"
--> nested_time flink.schema.1.data-type = "TIMESTAMP(3)"
--> nested_time flink.schema.1.expr = "`r`.`ts`"
--> nested_time flink.schema.1.name = "ts"
--> nested_time flink.schema.watermark.0.rowtime = "ts"
--> nested_time flink.schema.watermark.0.strategy.data-type = "TIMESTAMP(3)"
--> nested_time flink.schema.watermark.0.strategy.expr = "TIMESTAMPADD(MINUTE, -1, `ts`)"

CREATE TABLE refused (a INT, b AS A) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT, b AS a, c AS b) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (a INT, b AS a +) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (ts TIMESTAMP(6), WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (ts BIGINT, WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (ts TIMESTAMP(3), WATERMARK FOR ts AS 1) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (ts TIMESTAMP(3), WATERMARK FOR ts AS NOW()) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (ts AS PROCTIME(), WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '100' SECOND) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5s' SECOND) WITH ('connector' = 'datagen');
--> refused

CREATE TABLE refused (r ROW<ts TIMESTAMP(3)>, WATERMARK FOR r.ts AS r.ts) WITH ('connector' = 'datagen');
--> refused
