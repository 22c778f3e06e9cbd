from sqlalchemy import String
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

import xatm.sqlalchemy


class Shop(DeclarativeBase): ...


class Books(DeclarativeBase): ...


class Account:
    __tablename__ = "account"
    id: Mapped[int] = mapped_column(primary_key=True)
    cents: Mapped[int]


class Customer(Account, Shop): ...


class Merchant(Account, Books): ...


class Note:
    __tablename__ = "note"
    id: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str] = mapped_column(String(40), unique=True)


class Order(Note, Shop): ...


class Entry(Note, Books): ...


def session_of(tx):
    return xatm.sqlalchemy.Session(tx, binds={Shop: "orders", Books: "ledger"})


def orm_transfer(tx):
    session = session_of(tx)
    customer, merchant = session.get(Customer, 7), session.get(Merchant, 9)
    customer.cents -= 1
    merchant.cents += 1
