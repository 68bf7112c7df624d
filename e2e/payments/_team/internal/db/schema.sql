CREATE TABLE IF NOT EXISTS balances (
    account text PRIMARY KEY,
    balance bigint NOT NULL
);

-- A payment is an order's charge, which is negative, or a refund.
CREATE TABLE IF NOT EXISTS payments (
    reference text PRIMARY KEY,
    account   text NOT NULL,
    amount    bigint NOT NULL,
    undone    boolean NOT NULL DEFAULT false
);
