// Delegation tokens.

service Tokens {
  string get_delegation_token(1: string owner, 2: string renewer)
    throws (1: MetaException meta_error)

  i64 renew_delegation_token(1: string token)
    throws (1: MetaException meta_error)

  void cancel_delegation_token(1: string token)
    throws (1: MetaException meta_error)
}
