CREATE TABLE balances (
    account text PRIMARY KEY,
    balance bigint NOT NULL
);

CREATE TABLE entries (
    account text NOT NULL,
    amount  bigint NOT NULL,
    tags    text[] NOT NULL
);
