"""What is each piece worth, in Elo and in pawns?"""
