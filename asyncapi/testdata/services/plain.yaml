module: example.com/orders
semantics: at-least-once
