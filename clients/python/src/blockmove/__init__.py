"""A client for blockmove workers.

>>> with Client("127.0.0.1:50051") as client:
...     for answer in client.solve([["00011", "00010", "01011", "11001", "00000"]]):
...         print(answer.move_count)
7
"""

from blockmove._client import Client
from blockmove._resend import SolveError
from blockmove._types import Answer, Board, Puzzle, Verdict

__all__ = ["Answer", "Board", "Client", "Puzzle", "SolveError", "Verdict"]
