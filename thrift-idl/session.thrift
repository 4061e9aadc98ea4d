// Sessions, settings and health.

enum fb_status {
  DEAD = 0,
  STARTING = 1,
  ALIVE = 2,
  STOPPING = 3,
  STOPPED = 4,
  WARNING = 5,
}

service Session {
  list<string> set_ugi(1: string user_name, 2: list<string> group_names)
    throws (1: MetaException meta_error)

  string get_config_value(1: string name, 2: optional string default_value)
    throws (1: ConfigValSecurityException config_val_security)

  string getMetaConf(1: string key)
    throws (1: MetaException meta_error)

  void setMetaConf(1: string key, 2: string value)
    throws (1: MetaException meta_error)

  void flushCache()

  string get_metastore_db_uuid()
    throws (1: MetaException meta_error)

  string getName()

  string getVersion()

  fb_status getStatus()

  i64 aliveSince()

  oneway void shutdown()
}
